"""Whether a question got an answer. Then the two together assert something.

"Is shipping free? No." says that it is not. "Is shipping free? We open at nine." does not, and a
model that saw the question might take it for a claim.
"""

import re


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns), re.IGNORECASE)


_AUXILIARY = (
    r"(?:am|is|are|was|were|do|does|did|has|have|had|can|could|will|would|shall|should|may|might"
    r"|must|ca|wo)(?:n'?t|not)?"
)
_PRONOUN = "(?:i|we|you|he|she|it|they|there|that|this)"
_WEATHER = r"it(?:'s| is| was) (?:raining|snowing|sunny|cloudy|windy|late|\w+day)\b"
_END = r"\s*(?:[^\w\s'-]|-\s|$)"
_FILLERS = re.compile(r"(?i)^\W*(?:(?:well|oh|ah|uh|um|hmm+|so|and|but|sorry|hi|hello)\b\W*)*")
_OPEN_QUESTION = _any_of(
    r"(?:^|, )(?:(?:in|on|at|to|for|by|from|with|since) )?"
    r"(?:who|whom|whose|what|which|where|when|why|how)\b(?!.*, " + _AUXILIARY + " )"
)
_EVADES = _any_of(
    r"^(?:maybe|perhaps|possibly|who knows|dunno|idk|let me|let's|one moment|hold on|thank)",
    r"^just (?:ask|wonder|curious)",
    r"^(?:that(?:'s| is) )?(?:an? )?(?:good|great|hard|tough|fair|open) question",
    r"^(?:no|not a) (?:idea|clue|comment|answer|reply|word)\b",
    f"^{_WEATHER}",
    r"(?:no ?one|nobody) (?:\w+ )?(?:knows|knew|can (?:say|tell))",
    r"(?:not|n'?t|never) (?:\w+ )?(?:know|known|sure|certain|clear|say|tell|remember)\b",
    r"\b(?:unclear|unknown|uncertain|unsure|hard to (?:say|tell)|remains to be|time will tell)",
    r"\b(?:look(?:ing)? into|find out|get back to|investigating|read (?:on|more)|hope (?:so|not))",
    r"(?:\bwill|'ll|'m|\bam|'re|\bare) (?:check|ask)",
    r"^\W*$",
)
_YES_OR_NO = _any_of(
    r"^(?:yes|yeah|yea|yep|yup|nope|nah|uh-huh|you bet|of course)\b",
    r"^not (?:at all|yet|really|quite|any)\b",
    r"^(?:no|sure|ok|okay|never|always|absolutely|definitely|certainly|indeed|correct|right|wrong"
    r"|true|false|exactly|hardly|affirmative|negative|sometimes|usually|rarely|mostly|partly)"
    rf"(?: not)?(?:{_END}| (?:{_PRONOUN}|the|but|just|only|not|sir|way|thing|problem|thanks)\b)",
    rf"^(?:[\w']+,? ){{1,4}}(?:yes|no|not){_END}",
    rf"^(?:[\w']+ ){{1,3}}(?:thinks?|thought|believes?|afraid|seems|appears|says?|said) so{_END}",
    rf"^(?:{_PRONOUN}|sure|just|already)(?: \w+ly| sure| never| just| already)? {_AUXILIARY}"
    rf"(?: not)?(?: indeed)?{_END}",
    rf"\b(?:find|found|show|suggest|confirm|indicate)\w* (?:that )?{_PRONOUN} {_AUXILIARY}"
    rf"(?: not)?{_END}",
    r"^(?:any ?time|at any time|whenever)\b",
)
_CONFIRMS = _any_of(
    rf"^(?:(?:ok|okay|yes|all|already|it's|it is|that's)\W+)?(?:done|did it){_END}",
    r"^not (?:done|yet)\b",
)
# Short answers such as "Only on weekdays." and "Last week."
_CIRCUMSTANCE = _any_of(
    r"^(?:only|just|not|on|in|at|from|until|since|within|after|before|up to|for|if|unless|every"
    r"|last|next|yesterday|today|tomorrow|once|twice|already|about)\b"
)
_REFERS_BACK = _any_of(
    r"^(?:i|we|you|he|she|it|they|that|because|since|to|by)\b", rf"\b{_AUXILIARY}\W*$"
)
_NUMBER = r"\d|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|hundred|\w+day)\b"
_ASKS_NUMBER = _any_of(r"\b(?:when|how (?:many|much|long|old|far|often|soon)|what (?:time|year))\b")
_ASKS_ADVICE = _any_of(r"\b(?:how|what|where|who|which)\b.*\b(?:i|we|you|to)\b")
_ASKS_LEAVE = _any_of(r"(?:can|may) (?:i|we)\b")
# As in "Just sent it." and "Small ones are welcome."
_STANDS_FOR_IT = _any_of(r"^(?:just|already) \w+ (?:it|them)\b", r"\bones\b")
# A denial in other words still has a negation, an amount, or a pronoun that points back.
_MAY_DENY = _any_of(
    r"\d|n't|\b(?:no|not|none|nothing|nobody|never|only|i|we|he|she|it|they|a:|answer:)(?!\w)"
)
_COMMON = frozenset(
    "what when where which whose does have that this with from your there were will would".split()  # noqa: SIM905
)


def answers(question: str, reply: str, category: str | None, *, is_new_turn: bool) -> bool:
    """`category` is the reply's. A new turn has another speaker's name, or `A:`, before it."""
    question, reply = _plain(question), _plain(reply)
    if category == "question" or _EVADES.search(reply):
        return False
    if _OPEN_QUESTION.search(question):
        return (
            is_new_turn
            or category == "fragment"
            or (category == "command" and bool(_ASKS_ADVICE.search(question)))
            or bool(_REFERS_BACK.search(reply) or _stems(question) & _stems(reply))
            or bool(_ASKS_NUMBER.search(question) and re.search(_NUMBER, reply, re.I))
        )
    if _YES_OR_NO.search(reply) or _CONFIRMS.search(reply):
        return True
    if category == "command":
        return bool(_ASKS_LEAVE.match(question) and _stems(question) & _stems(reply))
    if _STANDS_FOR_IT.search(reply) and (is_new_turn or _ASKS_LEAVE.match(question)):
        return True
    is_short_answer = is_new_turn or " or " in question or bool(_CIRCUMSTANCE.search(reply))
    return category == "fragment" and is_short_answer


def is_filler(text: str) -> bool:
    """Such as "Hi!" or "Well.", before the answer proper."""
    return not _plain(text)


def confirms(reply: str) -> bool:
    """Whether a reply says that a command was carried out, or was not."""
    return bool(_CONFIRMS.search(_plain(reply)))


def is_only_about(withheld: str, asserted: str, hypothesis: str) -> bool:
    """Whether a hypothesis restates the withheld text, and the rest is about something else."""
    topic, rest = _stems(hypothesis), re.sub(_WEATHER, "", asserted, flags=re.IGNORECASE)
    is_restated = 2 * len(topic & _stems(withheld)) > len(topic)
    return is_restated and not (topic & _stems(rest) or _MAY_DENY.search(rest))


def _plain(text: str) -> str:
    return _FILLERS.sub("", text[:500].replace("\u2019", "'"))


def _stems(text: str) -> set[str]:
    return {
        word.removesuffix("s")[:5]
        for word in re.findall(r"\w{4,}", text.lower())
        if word not in _COMMON
    }
