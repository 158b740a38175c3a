"""Which sentences of a premise assert something, given each one's category and its neighbours."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from earcore.core.errors import needing_extra
from earcore.nli.detector.answered import answers, confirms, is_filler
from earcore.nli.detector.sentences import Sentence

# Openings that only draw attention to the claim after them.
_FRAME = re.compile(
    r"(?i)\W*(?:(?:please|also|but|and|just|however|finally),? )*"
    r"(?:note|notice|observe|remember|recall|(?:keep|bear) in mind|(?:don.?t|do not|never) forget"
    r"|be (?:aware|advised|warned|informed|assured)|rest assured|mind you|take note|understand"
    r"|consider|make no mistake|let(?: me| us|.s) be clear"
    r"|(?:did|do) you (?:know|reali[sz]e)(?= that))(?:,? (?:also|however|too),?)?(?: that|[,:]) "
    r"(?=\S+ \S+)"
)
_TABLE_OR_DATA = re.compile(r"""\|.*\||\S\t+\S|^\s*(?:\{|\[\s*[{"\d]|<\w+[^>]*>.*</)|[{}];?\s*$""")
_FORMULA_OR_LOG = re.compile(r"[\w)] ?[=<>≤≥]=? ?[\w(\"'$-]|\d\d:\d\d:\d\d")
# As in "Great food. Slow service." A title or a citation ends in a capitalised word or a number.
_NOTE = re.compile(r" [a-z]+[.!]$")
# Labels and messages leave out the subject: "Contains nuts", "can't come", "Good food, slow staff."
_TERSE_CLAIM = re.compile(
    r"(?i:contains|includes|requires|supports|(?:comes|works|ships) (?:with|in|on)|may contain"
    r"|can.?t|cannot|(?:could|did|wo|have|has)n.t|out of (?:stock|order|office|service)|in stock"
    r"|sold out|(?:not|no longer) (?:available|suitable|included|in stock)|running late"
    r"|(?:best|worst)(?: \w+){1,3} ever|(?:highly |would )recommend|love[ds]? it|serves \d+"
    r"|ready in \d+|\w+(?:proof|-resistant) (?:up )?to \d+|(?:\w+ ){1,3}(?:up|down) \d+(?=%)"
    r"|no [a-z]+ (?:after|before|without|allowed|required|needed))\b"
    r"|\w+(?: [a-z]+){1,3}, (?!and |or )[a-z]+(?: [a-z]+){1,3}[.!]$"
)
# These have the form of a command. But an offer says what there is, and "Fits well" orders nothing.
_NO_ORDER = re.compile(
    r"(?i)(?:enjoy|get|save|earn) (?:up to |free |unlimited |[$€£]\d|\d+%)|choose from "
    r"|(?:please )?find (?:attached|enclosed)|meet (?:the|our) [^,]+, (?:our|the|an?) "
    r"|(?!shred)[a-z]{2,}[^\Web]ed |(?:fits|works|looks|feels|tastes|sounds) "
)
_SETTLED = re.compile(r"(?i)\[x\]|\b(?:decision|decided|agreed|resolved|done)\W*:")
_TO_DO = re.compile(r"(?i)\W*(?:to[ -]?dos?(?: list)?|action items|next steps|tasks)\W*$")
# Under these a list names what something does or offers, though its items look like commands.
_DESCRIBING_HEADING = re.compile(
    r"(?i)(?:\b(?:can|may|will|must|should|shall|to|lets? (?:you|users))\W*$"
    r"|\b(?:feature|benefit|perk|dut(?:y|ie)|responsibilitie|capabilitie|change|highlight)s?\b"
    r"|\b(?:include|offer|support)s\b|\bchangelog|\bwhat.s new|\brelease notes)"
)
_NUMBERED_PART = re.compile(r"(?i)(?:figure|table|chapter|appendix|section|part|exhibit|step)\b")
# The language identifier knows over a hundred languages, so English of a few words scores low too.
_LEAST_ENGLISH = 0.012
_SURELY_ENGLISH = re.compile(
    r"(?i)^(?:please|did|does|what|who|why|how|where)\b| (?:the|and|your?) "
)


def claim_in(sentence: Sentence) -> str:
    """The words for the detector to judge: those after any "Note that"."""
    frame = _FRAME.match(sentence.words)
    return sentence.words[frame.end() :].rstrip("?") if frame else sentence.words


def can_judge(sentence: Sentence, category: str) -> bool:
    """The detector knows English prose, and no other language, table, formula or code."""
    words = sentence.words
    if _TABLE_OR_DATA.search(sentence.text[:2000].strip()) or (
        category == "fragment" and _FORMULA_OR_LOG.search(words)
    ):
        return False
    if _SURELY_ENGLISH.search(words) or (len(words.split()) < 2 and words.isascii()):
        return True
    return bool(dict(language_identifier().rank(words[:1000]))["en"] >= _LEAST_ENGLISH)


@cache
def language_identifier() -> Any:
    with needing_extra("local", "the detector"):
        from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def asserting(sentences: Sequence[Sentence], categories: Sequence[str | None]) -> set[int]:
    """The positions of the sentences that assert something in their context.

    A category of None stands for a sentence that the detector cannot judge.
    """
    found, heading = set(), ""
    plain_lines = {s.line for s, c in zip(sentences, categories, strict=True) if c == "fragment"}
    notes = [
        s
        for s, c in zip(sentences, categories, strict=True)
        if c == "fragment" and _NOTE.search(s.words)
    ]
    for i, (sentence, category) in enumerate(zip(sentences, categories, strict=True)):
        if not sentence.is_item and (i == 0 or sentences[i - 1].line != sentence.line):
            heading = sentence.words
        is_field = bool(sentence.name and not _NUMBERED_PART.match(sentence.name))
        is_terse = bool(_TERSE_CLAIM.match(sentence.words))
        match category:
            case "fragment" | "command" if _SETTLED.search(sentence.opening):
                asserts = True
            case "fragment" | "command" if _TO_DO.match(heading):
                asserts = False
            case "fragment":
                is_listed = len(plain_lines) > 1 or (sentence.is_item and sentence.line > 0)
                asserts = is_field or is_listed or len(notes) > 1 or is_terse
            case "command":
                is_described = sentence.is_item and _DESCRIBING_HEADING.search(heading)
                is_claim = is_terse or is_described or _NO_ORDER.match(sentence.words)
                asserts = bool(is_claim) or (is_field and sentence.words.isalpha())
            case _:
                asserts = category != "question"
        if asserts:
            found.add(i)
        if category in ("question", "command"):
            found |= _with_its_answer(i, sentences, categories)
    return found


def _with_its_answer(
    i: int, sentences: Sequence[Sentence], categories: Sequence[str | None]
) -> set[int]:
    """A question or command and its answer, or nothing if it got none."""
    asked, later = sentences[i], range(i + 1, min(i + 4, len(sentences)))
    # In a chat, the speaker may add a few words before the other one answers.
    next_turn = next((j for j in later if sentences[j].name or categories[j] == "question"), None)
    for j in dict.fromkeys([*later[:1], *filter(None, [next_turn])]):
        is_new_turn = _takes_turn(sentences, i, j)
        if j > i + 1 and not is_new_turn:
            continue
        start = j
        if is_filler(sentences[j].words) and j + 1 < len(sentences) and not sentences[j + 1].name:
            j += 1
        reply = sentences[j]
        if categories[i] == "command":
            is_answer = confirms(reply.words)
        else:
            is_answer = answers(asked.words, reply.words, categories[j], is_new_turn=is_new_turn)
        if is_answer and not reply.is_heading:
            return {i, start, j}
    return set()


def _takes_turn(sentences: Sequence[Sentence], i: int, j: int) -> bool:
    """Whether another speaker says `j`. A name with no speaker before it is a field's."""
    name = (sentences[j].name or "").lower()
    asker = next((s.name for s in reversed(sentences[max(0, i - 20) : i + 1]) if s.name), None)
    return name in ("a", "answer") or bool(name and asker and name != asker.lower())
