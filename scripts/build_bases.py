"""Build the built-in bases of measures and years: `python scripts/build_bases.py FOLDER`.

The folder holds the source tables that docs/built-in-bases.md credits. A name is kept only if it
stands for one thing, and a value only if it is possible.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import polars as pl

from earcore.tables.cells import tidy

BASES = Path(__file__).parents[1] / "python/earcore/probing/kb/bases"
NAME = pl.col("name")
# A reply cannot tell apart names that differ only in case, accents or punctuation.
BARE_NAME = NAME.str.to_lowercase().str.normalize("NFKD").str.replace_all(r"[\W\p{M}]", "")


class Source(NamedTuple):
    file: str
    column: str
    lowest: float
    highest: float


SOURCES = {
    "countries": Source("countries.csv", "population", 100, 2e9),
    "cities": Source("cities.csv", "population", 100, 4e7),
    # Nothing taller than Burj Khalifa has been built.
    "buildings": Source("buildings.csv", "height (m)", 20, 828),
    "islands": Source("islands.csv", "area (km²)", 0.001, 2.2e6),
    "peaks": Source("peaks.csv", "elevation (m)", -440, 8849),
    # The source gives the year 1000 where it knows only the millennium.
    "births": Source("born_in_london.csv", "year of birth", 1001, 1889),
    "works": Source("works.csv", "released", 1900, 2030),
}
# Bare Wikidata ids, pages that are no things, and titles or names that were cut apart.
BROKEN = r'^Q\d+$|^Category:|^[("]|:$|\x{FFFD}'
# Rows that are not what their table says.
MISFILED = {
    "countries": ["British North Borneo", "Republic of Artsakh", "Northern Ireland"],
    "buildings": ["Dubai One Tower"],
    "islands": ["Deccan Plateau", "Great Barrier Reef", "Kalimantan"],
}


def works(rows: pl.DataFrame) -> pl.DataFrame:
    """Many works share a title, so each is qualified by the first of its creators."""
    rows = rows.unique(["name", "kind", "released"], keep="first", maintain_order=True)
    creator = pl.col("creator").str.replace(r" ?\(.*\)", "")
    return rows.with_columns(
        name=pl.format("{} by {}", NAME, creator),
        released=pl.col("released").str.head(4).cast(pl.Int64),
        kind=pl.col("kind").replace("movie", "film"),
    ).drop("creator")


def peaks(rows: pl.DataFrame) -> pl.DataFrame:
    spelled = NAME.str.replace(r"Mt\.$", "Mountain").str.replace_many(
        {"Mt.": "Mount", "Pk.": "Peak"}
    )
    natural = pl.col("kind").is_in(["mountain", "depression"]) & ~NAME.str.contains("Station")
    return rows.filter(natural).with_columns(spelled).drop("kind")


def build(base: str, source: Source, folder: Path) -> pl.DataFrame:
    rows = pl.read_csv(folder / source.file, schema_overrides={"name": pl.String})
    rows = rows.with_columns(tidy(rows["name"])).filter(
        ~NAME.str.contains(BROKEN),
        ~NAME.is_in(MISFILED.get(base, [])),
        # Only a title may begin in lower case.
        NAME.str.contains(r"^\P{Ll}") | (base == "works"),
    )
    rows = {"works": works, "peaks": peaks}.get(base, lambda same: same)(rows)
    identity = pl.col(source.column, "^wikidata$")
    is_one_thing = pl.all_horizontal(identity.n_unique().over(BARE_NAME) == 1)
    rows = rows.filter(
        is_one_thing, pl.col(source.column).is_between(source.lowest, source.highest)
    )
    return rows.filter(BARE_NAME.is_first_distinct()).drop("wikidata", strict=False).sort(NAME)


if __name__ == "__main__":
    for base, source in SOURCES.items():
        rows = build(base, source, Path(sys.argv[1]))
        rows.write_parquet(BASES / f"{base}.parquet", compression_level=19, statistics=False)
        print(f"{base}: {len(rows):,} subjects")
