"""Names as people type them."""

from typing import TypeVar

import polars as pl

from earcore.tables.cells import tidy_text
from earcore.tables.table import Table

LONGEST_NAME = 500

Names = TypeVar("Names", pl.Series, pl.Expr)


def read_names(table: Table, column: str) -> pl.Series:
    names = tidy_text(table, column)
    table.refuse_first(names == "", lambda _: f"the {column} is blank")
    table.refuse_first(
        names.str.len_chars() > LONGEST_NAME,
        lambda _: f"the {column} is longer than {LONGEST_NAME} characters",
    )
    return names


def plainly(names: Names) -> Names:
    """Equal for names that differ only in letter case, width, a final stop or a footnote mark."""
    return (
        names.str.normalize("NFKC")
        .str.to_lowercase()
        .str.replace(r"(\.|[*†‡]+| ?\[\w{1,3}\])$", "")
    )


def one_spelling(names: pl.Series) -> pl.Series:
    """Replace each name by the commonest spelling among those that `plainly` makes equal."""
    name = pl.col("name")
    sizes = names.to_frame("name").select(name.n_unique(), plain=plainly(name).n_unique())
    if len(set(sizes.row(0))) == 1:
        return names
    spellings = names.rename("name").value_counts()
    spellings = spellings.sort("count", name.str.len_bytes(), name, descending=[True, False, True])
    usual = name.first().over(plainly(name))
    others = spellings.with_columns(usual=usual).filter(pl.col("name") != pl.col("usual"))
    return names.replace(others["name"], others["usual"])
