"""The ways in which a model may spell each option."""

from earcore.core.errors import TooLargeError
from earcore.core.numerals import NUMERALS
from earcore.models.protocol import Options

MOST_COUNTS = 10_000
NUMERSENSE = {"no": 0} | {NUMERALS[n]: n for n in range(11)}
FILL_FACT = "Which number belongs in place of <mask> in the sentence? Reply with that number only."

_WORDS = {
    "relation": [["less", "fewer", "smaller"], ["same", "equal"], ["more", "greater", "larger"]],
    "yes_no": [["no"], ["yes"]],
}


def spell(options: Options, *, in_sentence: bool = False) -> list[list[str]]:
    """For each option its spellings, the usual one first. A reply may begin with a capital."""
    if options.kind == "numeral":
        # The benchmark's candidates are words, but a reply may well be in digits.
        digits = [[] if in_sentence or word == "no" else [str(n)] for word, n in NUMERSENSE.items()]
        plain = [[word, *more] for word, more in zip(NUMERSENSE, digits, strict=True)]
    elif options.words:
        plain = [list(words) for words in options.words]
    else:
        plain = _WORDS.get(options.kind) or _counts(options.largest_count)
    if not in_sentence:
        plain = [texts + [text.capitalize() for text in texts] for texts in plain]
    return [list(dict.fromkeys(texts)) for texts in plain]


def fill(sentence: str, answer: str) -> str:
    """The sentence with an answer in place of its mask, and the preposition that fits it."""
    phrase = {"same": "the same as", "equal": "equal to"}.get(answer, f"{answer} than")
    for open_ended in ("<mask> to/than", "<mask> than or to"):
        sentence = sentence.replace(open_ended, phrase)
    return sentence.replace("<mask>", answer)


def _counts(largest: int) -> list[list[str]]:
    if largest > MOST_COUNTS:
        raise TooLargeError(
            f"a local model scores every count up to the base's largest, at most {MOST_COUNTS:,}; "
            "leave out the larger counts, or pass --generate"
        )
    counts = [[str(count), f"{count:,}"] for count in range(largest + 1)]
    for count in NUMERALS.keys() & range(largest + 1):
        counts[count].append(NUMERALS[count])
    counts[0] += ["no", "none"]
    return counts
