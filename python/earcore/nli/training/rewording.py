"""Questions and commands made from assertions, by rule.

A model that sees a sentence in both forms learns that the form decides, and not the topic.
"""

import random
import re

_AUXILIARY_AFTER_SUBJECT = re.compile(
    r"((?:[\w'-]+ ){1,5}?)(is|are|was|were|can|could|will|would|should|must|may) ([^,;]+)"
)
_NOT_IN_A_SUBJECT = re.compile(
    r"(?i)\b(?:that|which|who|what|when|if|and|but|so|as|in|at|for|think|know|said|yeah|uh|um)\b"
)
_NO_NAME = re.compile(
    r"(?:The|An?|This|Th[eo]se|That|There|It|Its|He|She|They|We|You|His|Her|Their|Our|My|Some|Many"
    r"|Most|All|Each|In|On|At|For|If|When|As|One|No)\b"
)
_ASKING = ("Is it true that {}?", "Do you think {}?", "Are you sure that {}?")
_ORDERING = ("Make sure that {}.", "Find out whether {}.", "Suppose that {}.", "Check that {}.")


def reworded(assertion: str, draws: random.Random) -> tuple[str, str]:
    """A sentence with the same content that claims nothing, and its category."""
    claim = assertion.strip().rstrip(".! ")
    claim = claim[0].lower() + claim[1:] if _NO_NAME.match(claim) else claim
    parts = _AUXILIARY_AFTER_SUBJECT.fullmatch(claim)
    if parts and not _NOT_IN_A_SUBJECT.search(parts[1]):
        subject, auxiliary, rest = parts.groups()
        if auxiliary in ("should", "must") and not rest.startswith(("be ", "have ", "not ")):
            return f"{rest[0].upper()}{rest[1:]}.", "command"
        return f"{auxiliary.capitalize()} {subject}{rest}?", "question"
    frame = draws.choice(_ASKING + _ORDERING)
    return frame.format(claim), "question" if frame in _ASKING else "command"
