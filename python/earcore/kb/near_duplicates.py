"""Names that were probably meant to be one."""

import polars as pl

_IRREGULAR = {
    "feet": "foot",
    "teeth": "tooth",
    "mice": "mouse",
    "geese": "goose",
    "vertices": "vertex",
}


def near_duplicates(names: pl.Series) -> list[list[str]]:
    """Groups that differ only in case, accents, punctuation, an article or a plural."""
    key = pl.col("name").str.to_lowercase().str.normalize("NFKD").str.replace("^(an?|the) ", "")
    key = key.str.replace_many(_IRREGULAR).str.replace_all(r"[\p{M}\s_.'\u2019-]", "")
    key = key.str.replace(r"(\p{L}{2})(?:ves|fe)$", "${1}f").str.replace(
        r"(\p{L}{2})(?:ies|y)$", "${1}i"
    )
    groups = names.to_frame("name").group_by(
        key.str.replace(r"(\p{L}{2}?)(s?e?s|s?e)$", "$1").alias("key")
    )
    alike = groups.agg(pl.col("name").sort()).filter(pl.col("name").list.len() > 1)
    return sorted(alike["name"].to_list())
