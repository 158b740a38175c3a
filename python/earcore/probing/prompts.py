"""From facts and quads to the text that a model is asked."""

import re
import string
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Literal

import polars as pl

from earcore.core.errors import InputError, explaining
from earcore.core.files import FilePath, read_text
from earcore.core.schema import FACT_NAMES, QUAD_NAMES
from earcore.models.spellings import FILL_FACT, fill
from earcore.probing.kb.base import KnowledgeBase
from earcore.probing.kb.loading import BaseSource, load_kb

Prompt = FilePath | Mapping[str, str]


@dataclass(frozen=True)
class Template:
    """A prompt is an instruction, a worked example if there is one, and the sentence.

    The sentence comes last so that prompts differ only near their end.
    """

    name: str
    fact: str
    quad: str
    fact_instruction: str = ""
    quad_instruction: str = ""
    fact_example: str = ""
    quad_example: str = ""

    def opening(self, kind: Literal["fact", "quad"], *, bare: bool = False) -> str:
        """The text before a prompt's sentence. A `bare` one is only the example, filled in."""
        instruction, example = (
            getattr(self, f"{kind}_{part}") for part in ("instruction", "example")
        )
        if bare:
            solved = r"(?m)^(.*<mask>.*)\nAnswer: (.+)$"
            instruction, example = "", re.sub(solved, lambda m: fill(m[1], m[2]), example)
        return "".join(f"{text}\n\n" for text in (instruction, example) if text)


_FILL_QUAD = (
    "Which comparing word belongs in place of <mask> in the sentence? "
    "Reply with that word only: less, same or more."
)
_FORM_B = Template(
    "0shot-b",
    "A typical {subject} usually has <mask> {element}.",
    "A typical {subject_a} has a number of {element_a} that is <mask> to/than "
    "the number of {element_b} a {subject_b} has.",
    FILL_FACT,
    _FILL_QUAD,
)
_QUESTION = Template(
    "question",
    "How many {element} does a typical {subject} have?",
    "Is the number of {element_a} that a typical {subject_a} has less than, the same as, "
    "or more than the number of {element_b} that a typical {subject_b} has?",
    "Reply with the number only.",
    "Reply with one word: less, same or more.",
)
BUILT_IN = {
    template.name: template
    for template in (
        _QUESTION,
        replace(
            _QUESTION,
            name="control",
            quad="A typical {subject_a} has {count_a} {element_a}. Is that less than, the same as, "
            "or more than the {count_b} {element_b} that a typical {subject_b} has?",
        ),
        Template(
            "0shot-a",
            "A {subject} usually has <mask> {element}.",
            "A typical {subject_a} has a number of {element_a} that is <mask> than "
            "the number of {element_b} that a typical {subject_b} has.",
            FILL_FACT,
            _FILL_QUAD,
        ),
        _FORM_B,
        replace(_FORM_B, name="1shot-b"),
    )
}

# BERT puts next to none of its probability on the options after a question, and nine tenths here.
_QUESTION_WITH_MASK = Template(
    "question",
    "A typical {subject} has <mask> {element}.",
    "The number of {element_a} that a typical {subject_a} has is <mask> than or to "
    "the number of {element_b} that a typical {subject_b} has.",
)

# Pairs of facts for the one-shot example, the first count being the greater.
_EXAMPLES = (
    ("week", "days", 7, "year", "seasons"),
    ("rainbow", "colours", 7, "compass", "cardinal points"),
    ("chessboard", "squares", 64, "deck", "suits"),
    ("sonnet", "lines", 14, "haiku", "verses"),
    ("byte", "bits", 8, "gallon", "quarts"),
)

# A name that holds one of these could pass for the mask or for a chat turn.
_RESERVED = r"(?i)<mask>|<\|[^|<>]*\|>"


def load_template(prompt: Prompt, kb: KnowledgeBase) -> Template:
    """A built-in prompt, a TOML file or a dict, made ready for this base."""
    for names in (kb.subjects, kb.elements):
        for name in names.filter(names.str.contains(_RESERVED)):
            raise InputError(f"the {names.name} {name!r} holds a mask or special token; rename it")
    if isinstance(prompt, Mapping):
        return _template({"name": "custom", **prompt}, "the prompt")
    if prompt == "1shot-b":
        return _with_example(BUILT_IN["1shot-b"], kb)
    if isinstance(prompt, str) and prompt in kb.templates:
        return replace(_read_template(kb.templates[prompt]), name=prompt)
    if isinstance(prompt, str) and prompt in BUILT_IN:
        return BUILT_IN[prompt]
    path = Path(prompt).expanduser()
    if not path.is_file():
        built_in = ", ".join(BUILT_IN)
        raise InputError(f"{prompt} is neither a file nor a built-in prompt ({built_in})")
    return _read_template(path)


def for_filling(template: Template) -> Template:
    """For a model that fills in a sentence, and follows no instruction."""
    return _QUESTION_WITH_MASK if template is _QUESTION else template


def _with_example(template: Template, kb: KnowledgeBase) -> Template:
    names = pl.concat([kb.subjects, kb.elements]).str.to_lowercase()
    for subject_a, element_a, count, subject_b, element_b in _EXAMPLES:
        subjects = "|".join([subject_a, subject_b])
        if names.str.contains(rf"\b({subjects})(e?s)?\b").any():
            continue
        fact = template.fact.format(subject=subject_a, element=element_a)
        quad = template.quad.format(
            subject_a=subject_a, element_a=element_a, subject_b=subject_b, element_b=element_b
        )
        return replace(
            template,
            fact_example=f"{fact}\nAnswer: {count}",
            quad_example=f"{quad}\nAnswer: more",
        )
    raise InputError(
        f"every example of {template.name} would give away a fact of {kb.name}; "
        "write a template with an example of your own"
    )


def _read_template(path: Path) -> Template:
    with explaining(f"{path} is not valid TOML", tomllib.TOMLDecodeError):
        texts = tomllib.loads(re.sub(r"\r\n?", "\n", read_text(path)))
    return _template({"name": path.name, **texts}, str(path))


def _template(texts: Mapping[str, str], source: str) -> Template:
    keys = [field.name for field in fields(Template)]
    for key, text in texts.items():
        if key not in keys:
            raise InputError(f"{source}: unknown key {key!r}; the keys are {', '.join(keys)}")
        if not isinstance(text, str):
            raise InputError(f"{source}: {key} must be a string")
    for key, names in (("fact", FACT_NAMES), ("quad", QUAD_NAMES)):
        with explaining(f"{source}: {key}", ValueError):
            parts = list(string.Formatter().parse(texts.get(key, "")))
        used = {(name, spec, form) for _, name, spec, form in parts if name is not None}
        counts = {(name, "", None) for name in ("count_a", "count_b") if key == "quad"}
        if used - counts != {(name, "", None) for name in names}:
            wanted = ", ".join(f"{{{name}}}" for name in names)
            raise InputError(f"{source}: {key} must hold {wanted} and no other placeholder")
    return Template(**{key: text.strip() for key, text in texts.items()})


def add_sentences(probes: pl.DataFrame, template: Template) -> pl.DataFrame:
    form = template.quad if "subject_a" in probes.columns else template.fact
    parts = []
    for text, name, _, _ in string.Formatter().parse(form):
        parts += [pl.lit(text), pl.col(name)] if name else [pl.lit(text)]
    return probes.with_columns(sentence=pl.concat_str(parts))


def add_prompts(probes: pl.DataFrame, template: Template) -> pl.DataFrame:
    opening = template.opening("quad" if "subject_a" in probes.columns else "fact")
    return add_sentences(probes, template).with_columns(prompt=opening + pl.col("sentence"))


def with_prompts(probes: pl.DataFrame, kb: BaseSource, prompt: Prompt = "question") -> pl.DataFrame:
    """Add each row's `sentence` and whole `prompt` to the facts or quads of a base.

    Args:
        probes: Rows of `kb.facts()` or of `expand(kb)`.
        kb: The base, which a one-shot example must not give away.
        prompt: A built-in prompt's name, the path of a template, or a dict with a template's keys.
    """
    columns = set(getattr(probes, "columns", ()))
    if not (columns >= set(QUAD_NAMES) or columns >= set(FACT_NAMES)):
        raise InputError("probes must be a frame of facts or of quads")
    return add_prompts(probes, load_template(prompt, load_kb(kb)))
