"""How often the intervals cover the expected score, in seeded simulations."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import t

import earcore
from earcore.core.intervals import t_quantile
from earcore.core.schema import RELATION

TRIALS = 300
# Subjects, elements, and the size of a sample.
SHAPES = {"counts": (9, 24, 400), "measures": (20, 8, 400), "one measure": (120, 1, 400)}


def space_of(kind, draws):
    subjects, elements, _ = SHAPES[kind]
    if kind == "counts":
        kb = {
            f"s{s:03}": {f"e{e:02}": 1 for e in draws.choice(elements, 7, replace=False)}
            for s in range(subjects)
        }
        return earcore.Space(kb)
    names = [f"e{e}" for e in range(elements)]
    kb = {f"s{s:03}": dict.fromkeys(names, s + 1.5) for s in range(subjects)}
    return earcore.Space(earcore.load_kb(kb, kinds=dict.fromkeys(names, "measure")))


def trials(kind, tied_to, is_sampled, count=TRIALS):
    """Each has new values, and a new model that is weak on some facts, subjects or elements.

    A weak fact is mostly wrong. A quad with one is mostly guessed, and the others follow.
    """
    draws = np.random.default_rng(1)
    space = space_of(kind, draws)
    facts, whole = space.kb.facts(), space.slice(0, space.size)
    subject, element = (facts[name].to_physical().to_numpy() for name in ("subject", "element"))
    place = np.zeros((subject.max() + 1, element.max() + 1), int)
    place[subject, element] = units = np.arange(len(facts))
    units = {"facts": units, "subjects": subject, "elements": element}[tied_to]
    column = space.kb.value_column
    for trial in range(count):
        quads = space.sample(SHAPES[kind][2], seed=trial) if is_sampled else whole
        first, second = (
            place[
                tuple(quads[f"{n}_{end}"].to_physical().to_numpy() for n in ("subject", "element"))
            ]
            for end in "ab"
        )
        if kind == "counts":
            true = draws.integers(1, 10, len(facts)) * (facts[column].to_numpy() > 0)
            wrong = (true + draws.integers(1, 10, len(facts))) % 10
        else:
            true, wrong = np.exp(draws.normal(0, 3, (2, len(facts))))
        is_weak = (draws.random(len(facts)) < 0.4)[units]
        own = np.where(draws.random(len(facts)) < np.where(is_weak, 0.8, 0.1), wrong, true)
        guess = draws.integers(0, 3, len(quads))
        guesses = draws.random(len(quads)) < np.where(is_weak[first] | is_weak[second], 0.7, 0.1)
        said = np.where(guesses, guess, np.sign(own[first] - own[second]) + 1).astype(np.uint8)
        yield (
            facts.with_columns(pl.Series(column, true), answer=own),
            quads.with_columns(answer=pl.Series(said).cat.to(RELATION)),
        )


@pytest.mark.slow
@pytest.mark.parametrize("is_sampled", [False, True], ids=["whole", "sampled"])
@pytest.mark.parametrize(
    ("kind", "tied_to"),
    [(kind, unit) for kind in ("counts", "measures") for unit in ("facts", "subjects", "elements")]
    + [("one measure", "subjects")],
)
def test_every_metrics_interval_covers_its_expected_score(kind, tied_to, is_sampled):
    scores = pl.concat(earcore.score(*frames) for frames in trials(kind, tied_to, is_sampled))
    covers = pl.col("value").mean().is_between(pl.col("low"), pl.col("high"))
    coverage = dict(scores.group_by("metric").agg(covers.mean()).rows())
    assert all(0.9 <= share <= 0.99 for share in coverage.values()), coverage


@pytest.mark.parametrize("freedom", [2, 4.5, 8, 30, 1000])
def test_the_t_quantile_is_scipys(freedom):
    assert t_quantile(freedom) == pytest.approx(t.ppf(0.975, freedom), rel=0.03 / freedom**3 + 1e-5)
