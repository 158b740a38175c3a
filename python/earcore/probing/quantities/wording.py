"""The built-in forms of question that every quantity has."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from earcore.probing.quantities.quantity import Phrases
from earcore.probing.template import Template

NUMBER_ONLY = "Reply with the number only."
WORKING = 'Work it out step by step. Then write "Final answer:" and {}.'


class Polarities(NamedTuple):
    """One question, asked for the smaller value and for the larger."""

    smaller: str
    larger: str


def either_or(fact: Template, which: Polarities, whether: Polarities) -> dict[str, Template]:
    """The forms that a name or a yes or no answers. Each takes its facts from `fact`."""
    first, second = ["{subject_a}"], ["{subject_b}"]
    by_name, yes_or_no = "Reply with the name only.", "Reply with yes or no only."
    forms = {
        "which-larger": (which.larger, by_name, second, first),
        "which-smaller": (which.smaller, by_name, first, second),
        "is-larger": (whether.larger, yes_or_no, ["no"], ["yes"]),
        "is-smaller": (whether.smaller, yes_or_no, ["yes"], ["no"]),
    }
    return {
        name: replace(
            fact, name=name, quad=quad, quad_instruction=told, answers={"less": less, "more": more}
        )
        for name, (quad, told, less, more) in forms.items()
    }


def with_working(question: Template, fact_answer: str, quad_answer: str) -> Template:
    return replace(
        question,
        name="reason",
        fact_instruction=WORKING.format(fact_answer),
        quad_instruction=WORKING.format(quad_answer),
        working=True,
    )


@dataclass(frozen=True)
class Wording:
    """The sentences about one element whose values are compared only with each other."""

    noun: str
    """What a fact's answer is: a number or a year."""
    fact: str
    phrases: Phrases
    which: Polarities
    whether: Polarities
    default: str
    """The form that `question` is."""
    cloze: str
    """A quad with a mask, for one of `cloze_words`."""
    cloze_words: dict[str, list[str]]
    masked_value: str = "<mask>"

    def templates(self) -> dict[str, Template]:
        fact = Template("", self.fact, "", f"Reply with the {self.noun} only.")
        forms = either_or(fact, self.which, self.whether)
        question = replace(forms[self.default], name="question")
        control = replace(question, name="control", quad=self._both_stated() + question.quad)
        reason = with_working(question, f"the {self.noun}", "the name")
        return {"question": question, "control": control, "reason": reason, **forms}

    def as_cloze(self, prompt: str) -> Template:
        fact = self.phrases.statement.replace("{value}", self.masked_value)
        quad = (self._both_stated() if prompt == "control" else "") + self.cloze
        return Template(prompt, fact, quad, answers=self.cloze_words)

    def _both_stated(self) -> str:
        return self.phrases.stated(["_a", "_b"])


def literal(text: str) -> str:
    """Text that can go into a template's sentence, with its braces kept as braces."""
    return text.replace("{", "{{").replace("}", "}}")
