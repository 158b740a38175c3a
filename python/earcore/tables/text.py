"""A frame as aligned text for a terminal."""

import polars as pl


def grid(frame: pl.DataFrame) -> str:
    columns = []
    for column in frame:
        texts = [column.name, *map(cell_text, column)]
        align = str.rjust if column.dtype.is_numeric() else str.ljust
        width = max(map(len, texts))
        columns.append([align(text, width) for text in texts])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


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
