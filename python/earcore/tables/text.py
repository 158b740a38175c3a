"""A frame as text for a terminal, a page or a paper. Its cells stay text in each."""

import re
from collections.abc import Callable

import polars as pl
from tabulate import tabulate


def _laid_out(frame: pl.DataFrame, form: str, escaped: Callable[[str], str] = str) -> str:
    head, *body = ([escaped(cell_text(c)) for c in row] for row in [frame.columns, *frame.rows()])
    sides = ["right" if dtype.is_numeric() else "left" for dtype in frame.dtypes] if body else None
    return tabulate(body, head, form, disable_numparse=True, colalign=sides)


def grid(frame: pl.DataFrame) -> str:
    return _laid_out(frame, "plain")


def as_html(frame: pl.DataFrame) -> str:
    return _laid_out(frame, "html")


def as_markdown(frame: pl.DataFrame) -> str:
    markup = re.compile(r"[\\`*<>|&~$!]|\](?=[(\[])|(?<!\w)_|_(?!\w)")
    return _laid_out(frame, "github", lambda cell: markup.sub(r"\\\g<0>", cell)) + "\n"


_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {
        sign: f"\\text{name}{{}}"
        for sign, name in zip(
            "\\~^<>|",
            ["backslash", "asciitilde", "asciicircum", "less", "greater", "bar"],
            strict=True,
        )
    }
)


def as_latex(frame: pl.DataFrame) -> str:
    return _laid_out(frame, "latex_raw", lambda cell: cell.translate(_LATEX)) + "\n"


def cell_text(value: object) -> str:
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.3f}"
    # A control character could rewrite the screen.
    return "".join(sign if sign.isprintable() else " " for sign in str(value))
