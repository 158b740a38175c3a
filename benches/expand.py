"""`expand` beside Polars, NumPy and DuckDB. Each peer returns the same columns and types."""

import duckdb
import numpy as np
import polars as pl
from harness import finish, race, random_base, target

import earcore
from earcore.core.schema import QUAD_COLUMNS, RELATION


def side(frame, suffix):
    return frame.select(pl.all().name.suffix(suffix))


def with_relation(quads):
    a, b = pl.col("count_a"), pl.col("count_b")
    less, same, more = (pl.lit(name, RELATION) for name in ("less", "same", "more"))
    relation = pl.when(a < b).then(less).when(a > b).then(more).otherwise(same)
    return quads.with_columns(relation=relation).select(QUAD_COLUMNS).collect()


def from_codes(codes, facts):
    names = [f"{name}_{end}" for name in ("subject", "element") for end in "ab"]
    enums = [pl.col(name).cat.to(facts.schema[name[:-2]]) for name in names]
    return with_relation(codes.lazy().with_columns(enums))


def polars_cross_join(facts):
    quads = side(facts.lazy(), "_a").join(side(facts.lazy(), "_b"), how="cross")
    return with_relation(quads.filter(pl.col("subject_a") < pl.col("subject_b")))


def polars_cross_join_by_subject(facts):
    width = facts["element"].n_unique()
    a, b = side(facts, "_a"), side(facts, "_b")
    blocks = [
        a.slice(start, width).lazy().join(b.slice(start + width).lazy(), how="cross")
        for start in range(0, len(facts) - width, width)
    ]
    return with_relation(pl.concat(blocks))


def polars_join_on_pairs(facts):
    pair = ["subject_a", "subject_b"]
    a = facts.lazy().rename({"subject": "subject_a", "count": "count_a"})
    b = facts.lazy().rename({"subject": "subject_b", "count": "count_b"})
    asked = a.join(b, on="element").filter(
        pl.col("subject_a") < pl.col("subject_b"), pl.col("count_a") + pl.col("count_b") > 0
    )
    asked = asked.collect().lazy()
    rows = asked.select(*pair, "count_a", element_a="element")
    columns = asked.select(*pair, "count_b", element_b="element")
    return with_relation(rows.join(columns, on=pair))


def numpy_blocks(facts, double_null):
    code = facts["element"].to_physical().to_numpy().dtype
    subject_code = facts["subject"].to_physical().to_numpy().dtype
    counts = facts["count"].to_numpy().reshape(facts["subject"].n_unique(), -1)
    first, second = np.triu_indices(len(counts), 1)
    asked = (counts[first] + counts[second] > 0) | double_null
    widths = asked.sum(1)
    size = int((widths**2).sum())
    types = [subject_code, code, counts.dtype] * 2
    out = {name: np.empty(size, dtype) for name, dtype in zip(QUAD_COLUMNS, types, strict=False)}
    start = 0
    # Pairs of one width are written together, so Python loops over widths and not pairs.
    for width in np.unique(widths[widths > 0]):
        pairs = np.flatnonzero(widths == width)
        a, b = first[pairs, None], second[pairs, None]
        elements = np.nonzero(asked[pairs])[1].reshape(-1, width)
        values = [a[:, None], elements[:, :, None], counts[a, elements][:, :, None]]
        values += [b[:, None], elements[:, None], counts[b, elements][:, None]]
        end = start + len(pairs) * width**2
        for column, value in zip(out.values(), values, strict=True):
            column[start:end].reshape(-1, width, width)[:] = value.astype(column.dtype)
        start = end
    return from_codes(pl.DataFrame(out), facts)


def duckdb_join(facts, double_null):
    connection = duckdb.connect(config={"preserve_insertion_order": False})
    connection.register("given", facts.select(pl.all().to_physical()))
    keep = "true" if double_null else "a.count + b.count > 0"
    query = f"""
        with asked as materialized (
            select a.subject subject_a, b.subject subject_b, element, a.count ca, b.count cb
            from given a join given b using (element) where a.subject < b.subject and {keep})
        select subject_a, a.element element_a, a.ca count_a,
               subject_b, b.element element_b, b.cb count_b
        from asked a join asked b using (subject_a, subject_b)"""
    return from_codes(connection.sql(query).pl(), facts)


def same_rows(ours, theirs):
    assert ours.schema == theirs.schema
    assert len(ours) == len(theirs)
    assert ours.hash_rows().sum() == theirs.hash_rows().sum()


def compare(shape, double_null):
    kb = random_base(*shape)
    facts = kb.facts().cast({"count": pl.Int32})
    contestants = {
        "earcore": lambda: earcore.expand(kb, include_double_null=double_null),
        "NumPy, in blocks": lambda: numpy_blocks(facts, double_null),
        "DuckDB": lambda: duckdb_join(facts, double_null),
    }
    if double_null:
        contestants["Polars, cross join"] = lambda: polars_cross_join(facts)
        contestants["Polars, a join for each subject"] = lambda: polars_cross_join_by_subject(facts)
    else:
        contestants["Polars, join on pairs"] = lambda: polars_join_on_pairs(facts)
    size = earcore.Space(kb, include_double_null=double_null).size
    return race(f"expand {shape}, double nulls {double_null}", size, contestants, same_rows)


if __name__ == "__main__":
    target(compare((100, 100, 0.2), False), 2)
    times = compare((100, 100, 0.2), True)
    target(times, 2)
    target(times, 5, "Polars, cross join")
    for other_shape in [(9, 30, 0.23), (1000, 200, 0.02), (12, 400, 0.9)]:
        compare(other_shape, False)
    finish()
