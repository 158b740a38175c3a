"""Names that were probably meant to be one."""

import polars as pl

from earcore.probing.kb.names import IRREGULAR

# Applied in order, these reduce a singular and its plural to the same stem.
_ENDINGS = [("ves|fe", "f"), ("ies|y", "i"), ("s", ""), ("e", ""), ("s", ""), ("s", "")]


def near_duplicates(names: pl.Series) -> list[list[str]]:
    """Groups that differ only in case, accents, punctuation, an article or a plural."""
    key = pl.col("name").str.to_lowercase().str.normalize("NFKD").str.replace("^(an?|the) ", "")
    key = key.str.replace_many(IRREGULAR).str.replace_all(r"[\p{M}\s_.'\u2019-]", "")
    for ending, stem in _ENDINGS:
        key = key.str.replace(rf"(\p{{L}}{{2}})(?:{ending})$", "${1}" + stem)
    groups = names.to_frame("name").group_by(key=key)
    alike = groups.agg(pl.col("name").sort()).filter(pl.col("name").list.len() > 1)
    return sorted(alike["name"].to_list())
