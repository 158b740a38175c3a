"""A frame as text for a terminal, a page or a paper. Its cells stay text in each."""

import html
import re

import polars as pl


def grid(frame: pl.DataFrame) -> str:
    columns = []
    for column in frame:
        texts = [column.name, *map(cell_text, column)]
        align = str.rjust if column.dtype.is_numeric() else str.ljust
        width = max(map(len, texts))
        columns.append([align(text, width) for text in texts])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def _lines(frame: pl.DataFrame) -> list[list[str]]:
    return [[cell_text(cell) for cell in row] for row in [frame.columns, *frame.rows()]]


def as_html(frame: pl.DataFrame) -> str:
    head, *body = (
        "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells)
        for i, cells in enumerate(_lines(frame))
        for tag in ["td" if i else "th"]
    )
    rows = "".join(f"<tr>{cells}</tr>" for cells in body)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>"


def as_markdown(frame: pl.DataFrame) -> str:
    def escaped(cell: str) -> str:
        return re.sub(r"[\\`*<>|&~$!]|\](?=[(\[])|(?<!\w)_|_(?!\w)", r"\\\g<0>", cell)

    head, *body = (f"| {' | '.join(map(escaped, cells))} |\n" for cells in _lines(frame))
    return "".join([head, "| --- " * frame.width + "|\n", *body])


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
    head, *body = (
        " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\" for cells in _lines(frame)
    )
    sides = "".join("r" if dtype.is_numeric() else "l" for dtype in frame.dtypes)
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\hline", head, r"\hline", *body, r"\hline"]
    return "\n".join([*lines, "\\end{tabular}\n"])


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
