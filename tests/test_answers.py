import random

import polars as pl
import pytest

import earcore
from earcore.core.errors import InputError

CAR = "A car usually has <mask> legs."
CAT = "How many legs does a typical cat have?"
KUDU = (
    "A typical lesser kudu has a number of horns that is <mask> to/than "
    "the number of handlebars a bicycle has."
)
QUESTION = (
    "Is the number of legs that a typical cat has less than, the same as, or more than "
    "the number of wheels that a typical tricycle has?"
)


def read(reply, kind, sentence=None):
    answer, status = earcore.canonicalise([reply], kind, sentence).row(0)
    return answer if status == "ok" else status


@pytest.mark.parametrize("sentence", [None, CAR])
@pytest.mark.parametrize(
    ("expected", "replies"),
    [
        (4, ["It has 4, in total, as usual.", "User 0: 4", "Answer:\n4", "\\boxed{4}", "4 (four)"]),
        (2, ["2.00", "2.", "**Two**", "(2)", "`2`", "<think>3?</think>2", '{"answer": 2}']),
        (1000, ["1,000", "one thousand"]),
        (21, ["twenty-one", "Twenty one."]),
        (12, ["a dozen"]),
        (
            0,
            [
                "no",
                "None.",
                "A car doesn't have any legs.",
                "Cars do not have legs; they have 4 wheels.",
            ],
        ),
        (1, ["A bicycle has 2 wheels and this has one fewer. Final answer: 1"]),
        ("unparsed", ["-2", "14.4", "small", "several", "", "<think>4", "at least 2", "9" * 30]),
        ("unparsed", ["I have no idea.", CAR]),
        ("conflict", ["5-7", "2 or 3", "between 2 and 4"]),
        ("error", [None]),
    ],
)
def test_counts(expected, replies, sentence):
    assert {r: read(r, "count", sentence) for r in replies} == dict.fromkeys(replies, expected)


@pytest.mark.parametrize(
    ("sentence", "reply", "expected"),
    [
        ("A Boeing 747 usually has <mask> engines.", "A Boeing 747 usually has four engines.", 4),
        ("A Formula One car usually has <mask> wheels.", "A Formula One car has 4 wheels.", 4),
        (CAT, "A typical cat has four legs: 2 in front and 2 behind.", 4),
        (CAT, "How many legs does a typical cat have? 4\nHow many legs does an ant have? 6", 4),
        (CAT, "Unlike a bird, which has 2 legs, a cat has 4 legs.", 4),
        (CAT, "A cat has two pairs of legs.", 4),
        (CAR, "A typical spider usually has 8 eyes.", "unparsed"),
    ],
)
def test_counts_follow_the_sentence(sentence, reply, expected):
    assert read(reply, "count", sentence) == expected


@pytest.mark.parametrize("sentence", [None, KUDU])
@pytest.mark.parametrize(
    ("expected", "replies"),
    [
        ("more", ["Regardless, more", "<think>less?</think>more", "less?</think>more", "<more>"]),
        ("less", ["smaller to/than", "Answer:\nfewer", "Fewer. Or is it more?", "user: less", "<"]),
        (
            "same",
            ["A typical lesser kudu has a number of horns that is equal to that.", "The same"],
        ),
        ("conflict", ["It has a greater number of horns that is fewer than that.", "less or more"]),
        ("conflict", ["less than or equal to"]),
        ("unparsed", ["<think>probably less", "not more than", "", "less, same or more", "7"]),
    ],
)
def test_relations(expected, replies, sentence):
    assert {r: read(r, "relation", sentence) for r in replies} == dict.fromkeys(replies, expected)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (f"{QUESTION} More.", "more"),
        (QUESTION, "unparsed"),
        ("A tricycle has fewer wheels than a cat has legs.", "more"),
        ("A cat has 4 legs and a tricycle 3 wheels, so the answer is more.", "more"),
        ("More, because a tricycle has fewer wheels.", "more"),
    ],
)
def test_relations_follow_the_sentence(reply, expected):
    assert read(reply, "relation", QUESTION) == expected


@pytest.mark.parametrize("kind", ["count", "relation"])
def test_any_text_gets_a_status(kind):
    pieces = [
        *KUDU.split(),
        *"0123456789.,:-'\u2019\n(½é中<[",
        "</think>",
        "<think>",
        "Answer",
        "no",
        "one",
    ]
    draws = random.Random(0)

    def texts():
        return [
            draws.choice(["", " "]).join(draws.choices(pieces, k=i % 14)) for i in range(30_000)
        ]

    answers = earcore.canonicalise(texts(), kind, texts())
    assert (answers["answer"].is_not_null() == (answers["status"] == "ok")).all()


@pytest.mark.parametrize(
    "unit", ["1 or ", "less ", "<", "one ", "no ", "answer ", "a", "1,", "( ", "Go.", "Go. "]
)
def test_a_huge_reply_is_read(unit):
    # Work that grew with the square of the reply would never end.
    for kind, sentence in (("count", CAR), ("relation", KUDU)):
        assert read(f"<think>{unit * 300_000}</think>", kind, sentence) == "unparsed"
        assert len(earcore.canonicalise([unit * 300_000], kind, sentence)) == 1


def test_chunked_columns_line_up():
    replies = pl.concat([pl.Series(["1"] * 3000), pl.Series(["2", None])], rechunk=False)
    assert earcore.canonicalise(replies, "count", CAR)["answer"][-3:].to_list() == [1, 2, None]


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="2 replies but 1 sentences"):
        earcore.canonicalise(["1", "2"], "count", [CAR])
    with pytest.raises(InputError, match="kind must be"):
        earcore.canonicalise(["1"], "number")
