"""`score` beside Polars, with the join included. The peers are spared the intervals."""

import polars as pl
from harness import finish, race, random_base, target
from polars.testing import assert_frame_equal

import earcore
from earcore.core.schema import QUAD_NAMES, categories
from earcore.models import baselines


def metrics(joined, n):
    def compare(first, second):
        return (pl.col(first) - pl.col(second)).sign().cast(pl.Int8) + 1

    first, second = (pl.col(f"count_{end}") == pl.col(f"answer_{end}") for end in "ab")
    said = pl.col("answer").to_physical().cast(pl.Int8)
    truth, implied = compare("count_a", "count_b"), compare("answer_a", "answer_b")
    return shares(joined, n, first, second, said, truth, implied)


def shares(joined, n, first, second, said, truth, implied):
    hits = {
        "fact_1": first,
        "fact_2": second,
        "both_facts": first & second,
        "relation": said == truth,
        "all_facts": first & second & (said == truth),
        "entailment": said == implied,
        "solver": implied == truth,
    }
    found = joined.select(**{name: hit.sum() / n for name, hit in hits.items()}).collect()
    return found.unpivot(variable_name="metric").with_columns(n=pl.lit(n, pl.Int64))


def polars_join(facts, quads):
    joined = quads.lazy().select(*QUAD_NAMES, "answer")
    for end in ("_a", "_b"):
        narrow = facts.lazy().cast({"count": pl.Int32, "answer": pl.Int32})
        side = narrow.select(pl.all().name.suffix(end))
        joined = joined.join(side, on=["subject" + end, "element" + end])
    return metrics(joined, len(quads))


def polars_gather(facts, quads):
    """The Enums' codes give each fact's row, so that no hash join is needed."""
    facts = facts.sort("subject", "element").cast({"count": pl.Int32, "answer": pl.Int32})
    width = len(categories(facts["element"]))
    columns = {}
    for end in ("_a", "_b"):
        subject, element = (pl.col(name + end).to_physical() for name in ("subject", "element"))
        row = subject.cast(pl.UInt32) * width + element
        columns |= {name + end: pl.lit(facts[name]).gather(row) for name in ("count", "answer")}
    return metrics(quads.lazy().select("answer", **columns), len(quads))


def same_scores(ours, theirs):
    assert_frame_equal(ours.drop("low", "high"), theirs)


def compare(title, facts, quads):
    contestants = {
        "earcore": lambda: earcore.score(facts, quads),
        "Polars, join": lambda: polars_join(facts, quads),
    }
    if facts["subject"].dtype != pl.String:
        contestants["Polars, gather by code"] = lambda: polars_gather(facts, quads)
    return race(f"score, {title}", len(quads), contestants, same_scores)


def answered(*shape):
    kb = random_base(*shape)
    facts, quads = kb.facts(), earcore.expand(kb)
    count, relation = (baselines.Baseline("random").answer(own.lazy()) for own in (facts, quads))
    return facts.with_columns(answer=count), quads.with_columns(answer=relation)


if __name__ == "__main__":
    facts, quads = answered(100, 100, 0.2)
    target(compare("Enums", facts, quads), 3)
    target(compare("shuffled", facts, quads.sample(fraction=1, shuffle=True, seed=0)), 3)
    as_strings = pl.selectors.starts_with("subject", "element").cast(pl.String)
    compare("strings", facts.with_columns(as_strings), quads.with_columns(as_strings))
    compare("the paper's size", *answered(9, 30, 0.23))
    finish()
