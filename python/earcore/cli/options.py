"""Groups of options that several commands share."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any, Literal, get_args

import typer

import earcore

Command = Callable[..., None]
Group = dict[str, Any]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")]


@dataclass
class Reading:
    subject: Annotated[str | None, "A wide table's column of subjects: its name, or from 0."] = None
    columns: Annotated[
        list[str] | None, "Its columns of counts, as in legs,n_eyes=eyes,13=wings."
    ] = None
    sheet: Annotated[str | None, "The sheet of a workbook that has several tables."] = None
    blank: Annotated[Literal["zero", "unknown"] | None, "What a blank count means."] = None
    unlisted: Annotated[Literal["zero", "unknown"], "What an unlisted pair means."] = "zero"


@dataclass
class Design:
    include_double_null: Annotated[bool, "Also ask about elements that both subjects lack."] = False
    include_zero_ties: Annotated[bool, "Keep quads whose two counts are both zero."] = True
    both_orders: Annotated[bool, "Also give each pair of subjects mirrored."] = False


def load(kb: str, reading: Group) -> "earcore.KnowledgeBase":
    def column(text: str) -> str | int:
        return int(text) if text.strip().isdecimal() else text.strip()

    parts = [part.partition("=") for text in reading["columns"] or () for part in text.split(",")]
    columns = {column(old): new.strip() or None for old, _, new in parts if old.strip()}
    subject = reading["subject"] and column(reading["subject"])
    chosen: Group = {"subject": subject, "columns": columns or None}
    return earcore.load_kb(kb, **reading | chosen)


def new_app(summary: str | None = None) -> typer.Typer:
    return typer.Typer(
        help=summary, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
    )


def with_options(**groups: Any) -> Callable[[Command], Command]:
    """Make each field of each dataclass an option. The command gets a dict for each class."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathering(**given: Any) -> None:
            gathered = {
                name: {field.name: given.pop(field.name) for field in fields(group)}
                for name, group in groups.items()
            }
            command(**given, **gathered)

        own = [p for p in signature(command).parameters.values() if p.name not in groups]
        added = [_option(field) for group in groups.values() for field in fields(group)]
        vars(gathering)["__signature__"] = signature(command).replace(parameters=own + added)
        gathering.__annotations__ = {p.name: p.annotation for p in own + added}
        return gathering

    return decorate


def _option(field: Any) -> Parameter:
    kind, text = get_args(field.type)
    # A switch that is off by default needs no --no- form.
    names = ["--" + field.name.replace("_", "-")] if field.default is False else []
    annotation = Annotated[kind, typer.Option(*names, help=text)]  # type: ignore[valid-type]
    return Parameter(
        field.name, Parameter.KEYWORD_ONLY, default=field.default, annotation=annotation
    )
