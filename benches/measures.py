"""Measures: `expand` and `score` beside Polars, and a base of a million subjects."""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
from harness import finish, peak_megabytes, race, require, target
from score import same_scores, shares

import earcore
from earcore.core.schema import relation_between


def table(subjects):
    draws = random.Random(0)
    names = [f"place {i}" for i in draws.sample(range(subjects), subjects)]
    return pl.DataFrame(
        {"name": names, "height (m)": [round(draws.lognormvariate(5, 1.5), 1) for _ in names]}
    )


def sides(facts):
    return (facts.select(pl.nth(0, 1, 2).name.suffix(end)) for end in ("_a", "_b"))


def with_relation(quads):
    return quads.with_columns(
        relation=relation_between(pl.col("value_a"), pl.col("value_b"))
    ).collect()


def cross_join(facts, both_orders):
    a, b = (side.lazy() for side in sides(facts))
    first, second = pl.col("subject_a"), pl.col("subject_b")
    return with_relation(
        a.join(b, how="cross").filter(first != second if both_orders else first < second)
    )


def slices(facts, both_orders):
    """A cross join for each subject is far slower than either peer here."""
    a, b = sides(facts)
    parts = [(i, b.slice(i + 1)) for i in range(len(a) - 1)]
    parts += [(i, b.head(i)) for i in range(1, len(a))] if both_orders else []
    blocks = [
        pl.DataFrame([column.new_from_index(i, len(others)) for column in a]).hstack(others)
        for i, others in parts
    ]
    return with_relation(pl.concat(blocks).lazy())


def same_rows(ours, theirs):
    assert (ours.schema, ours.hash_rows().sum()) == (theirs.schema, theirs.hash_rows().sum())


def compare_expand(subjects, both_orders):
    kb = earcore.load_kb(table(subjects))
    facts = kb.facts()
    contestants = {
        "earcore": lambda: earcore.expand(kb, both_orders=both_orders),
        "Polars, cross join": lambda: cross_join(facts, both_orders),
        "Polars, a slice for each subject": lambda: slices(facts, both_orders),
    }
    size = earcore.Space(kb, both_orders=both_orders).size
    return race(f"expand {subjects:,} subjects", size, contestants, same_rows, rounds=2, streak=2)


def polars_score(facts, quads, *, by_code):
    facts = facts.with_columns(
        is_right=(pl.col("answer") - pl.col("value")).abs() <= 0.1 * pl.col("value").abs()
    )
    rows = quads.lazy().select("subject_a", "subject_b", "answer")
    for end in ("_a", "_b"):
        side = facts.select(pl.col("subject", "value", "answer", "is_right").name.suffix(end))
        code = pl.col("subject" + end).to_physical()
        gathered = [pl.lit(column).gather(code) for column in side[:, 1:]]
        rows = (
            rows.with_columns(gathered) if by_code else rows.join(side.lazy(), on="subject" + end)
        )
    first, second, said = pl.col("is_right_a"), pl.col("is_right_b"), pl.col("answer").to_physical()
    truth, implied = (
        (pl.col(f"{name}_a") >= pl.col(f"{name}_b")).cast(pl.UInt8)
        + (pl.col(f"{name}_a") > pl.col(f"{name}_b")).cast(pl.UInt8)
        for name in ("value", "answer")
    )
    return shares(rows, len(quads), first, second, said, truth, implied)


def compare_score(subjects):
    kb = earcore.load_kb(table(subjects))
    facts, quads = kb.facts(), earcore.expand(kb)
    facts = facts.with_columns(answer=pl.col("value") * (0.71 + pl.int_range(pl.len()) % 7 / 12))
    quads = quads.with_columns(answer=pl.col("relation").shuffle(0))
    contestants = {
        "earcore": lambda: earcore.score(facts, quads),
        "Polars, join": lambda: polars_score(facts, quads, by_code=False),
        "Polars, gather by code": lambda: polars_score(facts, quads, by_code=True),
    }
    return race(f"score {subjects:,} subjects", len(quads), contestants, same_scores)


def a_million(path):
    start = time.perf_counter()
    space = earcore.Space(earcore.load_kb(path))
    sample = space.sample(1_000_000, stratify="gap")
    assert (space.size, len(sample)) == (999_999 * 10**6, 10**6)
    print(time.perf_counter() - start, peak_megabytes())


if __name__ == "__main__" and sys.argv[1:]:
    a_million(sys.argv[1])
elif __name__ == "__main__":
    target(compare_expand(3000, both_orders=True), 2)
    target(compare_expand(6000, both_orders=False), 2)
    compare_expand(200, both_orders=True)
    target(compare_score(3000), 3)
    with tempfile.TemporaryDirectory() as folder:
        table(10**6).write_csv(path := Path(folder, "kb.csv"))
        took, peak = map(float, subprocess.check_output([sys.executable, __file__, path]).split())
    print("\nloading a million subjects from CSV, their size, and a sample of a million by gap")
    require(f"{took:.1f} s, target 5", took < 5)
    require(f"{peak:.0f} MB, target 1000", peak < 1000)
    finish()
