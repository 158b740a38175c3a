"""Splitting a premise into sentences, with the list marks and speakers' names before them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from earcore.core.errors import needing_extra

_SPEECH = (
    "(?:ask|inquir|enquir|demand|shout|whisper|order|wonder|exclaim|repeat|murmur|mutter|call|yell"
    "|snapp|urg|begg|plead|add|suggest|continu)(?:ed|e?s)|said|says|cried|queried|replied|thought"
)
_TIME = r"[\[(]?(?:[\d/.-]{6,10},? )?\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?[\])]?(?: -)?"
_OPENING = re.compile(
    rf"""(?ix) \s* (?:>+\s*)*
    (?P<heading> \#{{1,6}}\s+ )?
    (?P<bullet> (?: [-*+•‣◦·\u2013\u2014] | \(?\d{{1,3}}[.)] | \(?[a-z]\) ) \s+ (?:\[[ x]\]\s+)? )?
    (?: (?-x:{_TIME})\s+ (?=\S+(?:\ \S+)?[:>]) )?
    (?: [*_]{{0,2}} (?P<name> [\w@][\w.'\u2019/&-]* (?:\ [\w.'\u2019/&()-]+){{0,2}} )
        [*_]{{0,2}}:[*_]{{0,2}}\s+ (?=\S)
      | <(?P<nick>\w+)>\s+ (?=\S)
      | (?-i:(?P<letter>[QA]))\d*[.)]\s+ (?=\S) )?"""
)
_NARRATES = re.compile(rf"(?i)\b(?:{_SPEECH})$")
# As in: "Is it late?" Tom asked. A longer clause with such a verb is a sentence of its own.
_SPEECH_TAG = re.compile(
    rf"(?:{_SPEECH})\b|(?:[\w.]+ ){{1,3}}(?:{_SPEECH})(?: \w+ly| [A-Z]\w+| him| her| me)?\s*[.,]"
)
# The library takes the stop in "at 5 p.m. Did he leave?" for the abbreviation's alone.
_AFTER_ABBREVIATION = re.compile(
    r"""(?<=\w\. )(?=(?:Did|Does|Do|Is|Are|Was|Were|Has|Have|Should|Please) [^"\u201d)]{1,300}$)"""
)
_BARE_MARK = re.compile(r"\s*(?:\d{1,3}|[QA]\d*)\.\s*")
_ENCLOSED = re.compile(r'(\s*["“(])([^"“”()]*["”)]\s*)')
_BREAKS_OFF = re.compile(r"(?:,|\b(?:the|an?|of|in|on|at|by|for|with|and|or|that|is|was))\s*$")
_REASON = re.compile(r"(?i)(?:(?<=; )|(?<= )because |(?<=, )(?:as|since) )(?=\S+ \S+ \S)")
_SPLICE = re.compile(
    r"(?<=\w, )(?=(?:is|are|can|could|do|does|will|would|should|how|what) (?:\S+ ){2,}\S+\?)"
)
_WRAPPED_LENGTH = 40


@dataclass(frozen=True)
class Sentence:
    opening: str
    """A list mark, a heading's mark, or the name of a speaker or a field."""
    text: str
    """With the white space after it, so that a premise's sentences add up to the premise."""
    line: int
    name: str | None = None
    is_item: bool = False
    is_heading: bool = False

    @property
    def words(self) -> str:
        return " ".join(self.text.split())


def split(premise: str) -> list[Sentence]:
    return [
        _sentence(text, number)
        for number, line in enumerate(_lines(premise))
        for text in _segments(line)
    ]


def clauses(sentence: Sentence) -> tuple[Sentence, Sentence] | None:
    """Its two parts, if one may be a claim and the other not.

    As in "Take the stairs, as the lift is broken" and "My screen is cracked, is that covered?"
    """
    if not (found := _REASON.search(sentence.text) or _SPLICE.search(sentence.text)):
        return None
    second = Sentence(found[0], sentence.text[found.end() :], sentence.line)
    return replace(sentence, text=sentence.text[: found.start()]), second


def joined(sentences: Sequence[Sentence], is_kept: Sequence[bool]) -> str:
    """The kept sentences on their own lines. A speaker's name passes to the next that is kept."""
    lines: dict[int, str] = {}
    openings: dict[int, str] = {}
    for sentence, keep in zip(sentences, is_kept, strict=True):
        opening = sentence.opening or openings.get(sentence.line, "")
        openings[sentence.line] = "" if keep else opening
        if keep:
            lines[sentence.line] = lines.get(sentence.line, "") + opening + sentence.text
    return "\n".join(line.rstrip() for line in lines.values())


def _lines(premise: str) -> list[str]:
    """A line break ends a sentence, unless the text was only wrapped there."""
    lines: list[list[str]] = []
    for line in premise.splitlines(keepends=True):
        if lines and (not line.strip() or _continues(lines[-1][-1].strip(), line)):
            lines[-1].append(line)
        elif line.strip():
            lines.append([line])
    return list(map("".join, lines))


def _continues(last: str, line: str) -> bool:
    if not re.search(r"[\w,]$", last) or _sentence(line, 0).opening.strip():
        return False
    is_long = len(last) >= _WRAPPED_LENGTH and line.lstrip()[0].islower()
    return is_long or bool(_BREAKS_OFF.search(last))


def _segments(line: str) -> list[str]:
    opening = _sentence(line, 0).opening
    # The library never splits inside quotation marks or brackets, even around a whole line.
    enclosed = _ENCLOSED.fullmatch(line, len(opening))
    opening += enclosed[1] if enclosed else ""
    pieces: list[str] = []
    for piece in _cut(line[len(opening) :]):
        if pieces and _belongs_to(pieces[-1], piece):
            pieces[-1] += piece
        else:
            pieces.append(piece)
    return [opening + "".join(pieces[:1]), *pieces[1:]]


def _cut(text: str) -> Iterator[str]:
    """The library's sentences as slices of the text, whatever it does to white space."""
    with needing_extra("local", "the detector"):
        from sentencex import segment
    flat, start = re.sub(r"\s", " ", text), 0
    pieces = [part for piece in segment("en", flat) for part in _AFTER_ABBREVIATION.split(piece)]
    for piece in pieces[:-1]:
        if (at := flat.find(piece, start)) >= 0:
            yield text[start : at + len(piece)]
            start = at + len(piece)
    yield text[start:]


def _belongs_to(before: str, piece: str) -> bool:
    if not re.search(r"\w", piece) or not re.search(r"\w", before) or _BARE_MARK.fullmatch(before):
        return True
    if before.rstrip().endswith(("...", ". .", "…")) and piece.lstrip()[0].islower():
        return True
    is_speech = re.search(r"""[?!"'\u201d\u2019]\s*$""", before[-8:])
    return bool(is_speech and _SPEECH_TAG.match(piece.lstrip()))


def _sentence(text: str, line: int) -> Sentence:
    found = _OPENING.match(text)
    assert found, "every part of the pattern is optional"
    name, end = found["name"] or found["nick"] or found["letter"], found.end()
    if found["name"] and _NARRATES.search(found["name"]):
        name, end = None, found.start("name")
    return Sentence(
        text[:end], text[end:], line, name, *map(bool, found.group("bullet", "heading"))
    )
