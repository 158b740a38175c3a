"""From rows of cells, as text files and sheets hold them, to a table under its header."""

import re
from collections import Counter

import polars as pl

from earcore.core.errors import InputError, TooLargeError
from earcore.tables.table import Hints, Table

HEAD_ROWS = 100
MOST_COLUMNS = 100_000


def table_in(rows: pl.Series, lines: pl.Series, source: str, hints: Hints) -> Table:
    """`rows` holds lists of strings. Titles, empty rows and repeated headers are left out."""
    grid = pl.DataFrame({"cells": rows, "line": lines}).with_columns(text=rows.list.join(" "))
    grid = grid.filter(pl.col("text").str.contains(r"\S"))
    if grid.is_empty():
        raise InputError(f"{source} is empty")
    grid = grid.slice(_header_row(grid["cells"].head(HEAD_ROWS).to_list(), hints))
    header = [name.strip() for name in grid["cells"][0]]
    if len(header) > MOST_COLUMNS:
        raise TooLargeError(f"{source} has more than {MOST_COLUMNS:,} columns")
    body = grid.slice(1).filter(pl.col("text") != grid["text"][0])
    cell = pl.col("cells").list
    columns = (cell.get(i, null_on_oob=True).alias(n) for i, n in enumerate(_distinct(header)))
    table = Table(body.select(columns), source, pl.concat([grid["line"].head(1), body["line"]]))
    table.refuse_first(
        body["cells"].list.slice(len(header)).list.join("").str.contains(r"\S"),
        lambda row: (
            f"{len(body['cells'][row])} cells under {len(header)} headers; "
            "put quotes round a cell that holds the separator"
        ),
    )
    return table


def _header_row(head: list[list[str]], hints: Hints) -> int:
    """The row with most of the expected names, or else the first that is no title."""
    matches = [hints.matches(cells) for cells in head]
    extents = [max(i + 1 for i, cell in enumerate(cells) if cell.strip()) for cells in head]
    usual = max(Counter(extents).items(), key=lambda pair: pair[::-1])[0]
    first = next(
        row
        for row, cells in enumerate(head)
        if extents[row] >= usual or any(re.fullmatch(r"\s*\d{1,3}\s*", c) for c in cells[1:])
    )
    # A single match further down may be a title or a cell, and not the header.
    return matches.index(max(matches)) if max(matches) > 1 or matches[0] else first


def _distinct(header: list[str]) -> list[str]:
    """Make repeated names unique with trailing spaces, which `column_name` strips again."""
    seen: Counter[str] = Counter()
    names = []
    for name in header:
        names.append(name + " " * seen[name])
        seen[name] += 1
    return names
