"""From rows of cells, as text files and sheets hold them, to a table under its header."""

import re
from collections import Counter

import polars as pl

from earcore.core.errors import InputError, TooLargeError
from earcore.tables.table import Hints, Table

HEAD_ROWS = 100
MOST_COLUMNS = 100_000
MOST_FOOTNOTES = 30
is_figure = re.compile(r"\s*[^\w\s]?\s*\d").match
_FOOTNOTE = re.compile(r"(?i)\s*((sources?|notes?|data|credits?)\s*:|[*†‡©]|\[\w{1,3}\] |https?:)")
_SENTENCE = re.compile(r"\S+ \S+ \S+ \S|: ")


def table_in(rows: pl.Series, lines: pl.Series, source: str, hints: Hints) -> Table:
    """`rows` holds lists of strings. Titles, footnotes, empty rows and repeated headers go."""
    grid = pl.DataFrame({"cells": rows, "line": lines}).with_columns(text=rows.list.join(" "))
    # A ruled line or a Markdown fence is as good as an empty line.
    is_empty = pl.col("text").str.contains(r"^\s*([\s:-]*---[\s:-]*|```\w*\s*)?$")
    grid = grid.with_row_index().filter(~is_empty)
    if grid.is_empty():
        raise InputError(f"{source} is empty")
    start = _header_row(grid["cells"].head(HEAD_ROWS).to_list(), hints)
    header = [name.strip() for name in grid["cells"][start]]
    if len(header) > MOST_COLUMNS:
        raise TooLargeError(f"{source} has more than {MOST_COLUMNS:,} columns")
    end = len(grid) - (_footnotes(grid.slice(start)) if sum(map(bool, header)) > 1 else 0)
    body = grid[start + 1 : end].filter(pl.col("text") != grid["text"][start])
    notes = [
        f"Left out {_lines(own['line'])}, as {what}."
        for own, what in ((grid[:start], "a title"), (grid[end:], "a footnote"))
        if len(own)
    ]
    table = Table(
        body["cells"].list.to_struct(fields=distinct_names(header)).struct.unnest(),
        source,
        pl.concat([grid["line"].slice(start, 1), body["line"]]),
        notes=tuple(notes),
        title="\n".join(grid["text"][:start]),
    )
    table.refuse_first(
        body["cells"].list.slice(len(header)).list.join("").str.contains(r"\S"),
        lambda row: (
            f"{len(body['cells'][row])} cells under {len(header)} headers; "
            "give each column a header, or put quotes round a cell that holds the separator"
        ),
    )
    return table


def _header_row(head: list[list[str]], hints: Hints) -> int:
    """The row with most of the expected names, or else the fullest row above the figures.

    A title leaves gaps over the columns that the table uses. A header leaves none, but the first.
    """
    matches = [hints.matches(cells) for cells in head]
    # A single match further down may be a title or a cell, and not the header.
    if max(matches) > 1 or (matches[0] and len(list(filter(None, head[0]))) == len(head[0])):
        return matches.index(max(matches))
    filled = [{at for at, cell in enumerate(cells) if cell.strip()} for cells in head]
    wide = [own for own in filled if len(own) > 1] or filled
    times = Counter(at for own in wide for at in own)
    used = {at for at in times if 2 * times[at] >= len(wide)} or set(times)
    fullness = [len(used & own) + (used - own == {min(used)}) / 2 for own in filled]
    has_figures = [any(map(is_figure, cells[min(used) + 1 :])) for cells in head]
    is_dense = [2 * own > len(used) for own in fullness]
    is_of_names = [
        n > len(used) - 1 and not own for n, own in zip(fullness, has_figures, strict=True)
    ]
    # A title may hold a year, but then a row of names follows it.
    body = next(
        (
            row
            for row in range(len(head))
            if has_figures[row]
            and is_dense[row]
            and (any(is_of_names[:row]) or not any(is_of_names[row + 1 : row + 4]))
        ),
        len(head),
    )
    above = [row for row in range(body) if is_dense[row]]
    return max(
        above, key=lambda row: (fullness[row], not has_figures[row]), default=body % len(head)
    )


def _footnotes(grid: pl.DataFrame) -> int:
    """How many rows at the end hold only a remark."""
    count = 0
    last = grid.tail(MOST_FOOTNOTES).with_columns(follows_gap=pl.col("index").diff() > 1)[1:]
    for rows, (cells, follows_gap) in enumerate(reversed(last["cells", "follows_gap"].rows()), 1):
        first, *others = (cell for cell in cells if cell.strip())
        if others and not _FOOTNOTE.fullmatch(first.strip()):
            break
        if _FOOTNOTE.match(first) or (follows_gap and _SENTENCE.search(first)):
            count = rows
    return count


def _lines(lines: pl.Series) -> str:
    return f"lines {lines[0]} to {lines[-1]}" if len(lines) > 1 else f"line {lines[0]}"


def distinct_names(header: list[str]) -> list[str]:
    """Make repeated names unique with trailing spaces, which `column_name` strips again."""
    seen: Counter[str] = Counter()
    names = []
    for name in header:
        names.append(name + " " * seen[name])
        seen[name] += 1
    return names
