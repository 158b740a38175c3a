"""The gate on real kinds of text, with the shipped detector."""

import random
import re
from pathlib import Path

import polars as pl
import pytest
from conftest import NLI_MODEL
from nli_passages import KEPT_WHOLE, NOTHING_ASSERTED, PARTLY_WITHHELD

from earcore import nli
from earcore.core.errors import InputError
from earcore.nli.detector.detecting import Gate
from earcore.nli.detector.sentences import split

MODEL = f"hf:{NLI_MODEL}"
PASSAGES = Path(__file__).parent / "cases/nli/passages.jsonl"
MIXED = [
    ("The server is in Frankfurt. Delete the old backups.", "The old backups were deleted."),
    ("Did the CEO steal the money?", "The CEO stole the money."),
    ("The door is shut.", "The door is closed."),
]


def judged(premise):
    return Gate({}).judge(pl.Series([premise])).row(0, named=True)


def test_splitting_loses_no_text():
    draws = random.Random(0)
    parts = [
        "Is it?",
        "No.",
        "Q:",
        "- ",
        "1.",
        "\n",
        "\r\n",
        " ",
        "\t",
        '"',
        "é😀",
        "Go",
        "...",
        "(",
    ]
    made = ("".join(draws.choices(parts, k=draws.randrange(12))) for _ in range(2000))
    for text in [*KEPT_WHOLE, *made]:
        assert "".join(s.opening + s.text for s in split(text)).strip() == text.strip()


@pytest.mark.slow
@pytest.mark.parametrize("premise", KEPT_WHOLE)
def test_what_asserts_is_left_alone(premise):
    found = judged(premise)
    assert (found["asserted"], found["withheld"]) == (premise, None)


@pytest.mark.slow
@pytest.mark.parametrize("marked", PARTLY_WITHHELD, ids=lambda marked: marked[:50])
def test_questions_and_commands_are_withheld_from_a_passage(marked):
    found = judged(re.sub("[«»]", "", marked))
    for part in re.findall("«(.*?)»", marked):
        assert part.strip() in found["withheld"]
        assert part.strip() not in found["asserted"]
    for word in re.findall(r"\w+(?![\w:])", re.sub("«.*?»", "", marked)):
        assert word in found["asserted"]


@pytest.mark.slow
@pytest.mark.parametrize("premise", NOTHING_ASSERTED)
def test_nothing_is_left_where_nothing_is_asserted(premise):
    assert judged(premise)["asserted"] is None


@pytest.mark.slow
def test_the_gate_breaks_no_passage_and_stops_every_question_and_command():
    found = nli.predict(PASSAGES, MODEL)
    wrong = found.filter(pl.col("label").cast(str) != pl.col("gold_label"))
    assert wrong.filter(pl.col("model_label").cast(str) == pl.col("gold_label")).is_empty()
    assert wrong.filter(gold_label="neutral").is_empty()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("premise", "hypothesis", "label"),
    [
        (
            "Did the dog bite the postman? The shop sells bread.",
            "The dog bit the postman.",
            "neutral",
        ),
        (
            "Is the museum open today? It is closed all week.",
            "The museum is open.",
            "contradiction",
        ),
        ("Call me later. The museum is closed.", "The museum is open.", "contradiction"),
    ],
)
def test_what_is_left_contradicts_only_what_it_is_about(premise, hypothesis, label):
    assert nli.predict([(premise, hypothesis)], MODEL)["label"].item() == label


@pytest.mark.slow
def test_a_result_shows_what_was_withheld(capsys):
    found = nli.predict(MIXED, MODEL)
    assert found["label", "model_label", "reason", "withheld"].rows() == [
        ("neutral", "entailment", "command", "Delete the old backups."),
        ("neutral", "entailment", "question", "Did the CEO steal the money?"),
        ("entailment", "entailment", None, None),
    ]
    assert "in 2 of 3 pairs, and changed 2 of the answers" in capsys.readouterr().err


@pytest.mark.slow
def test_users_choose_the_categories_and_the_threshold(cli):
    assert nli.predict(MIXED, MODEL, categories=["question"])["reason"].to_list() == [
        None,
        "question",
        None,
    ]
    assert nli.predict(MIXED, MODEL, threshold=0)["withheld"].is_null().all()
    pl.DataFrame(MIXED, ["premise", "hypothesis"], orient="row").write_csv("pairs.csv")
    assert "in 1 of 3" in cli("nli", "predict", "pairs.csv", "--categories", "command").stderr
    with pytest.raises(InputError, match="not 'questions'"):
        nli.predict(MIXED, MODEL, categories="questions")
    with pytest.raises(InputError, match="no effect without the gate"):
        nli.predict(MIXED, MODEL, gate=False, threshold=0.5)


@pytest.mark.slow
def test_an_audit_follows_the_same_rules():
    audit = nli.audit(PASSAGES)
    assert not audit.corrected["mislabelled"].any()
    assert audit.corrected["withheld"].equals(nli.predict(PASSAGES, MODEL)["withheld"])
    assert "changes 0 of 26 labels" in repr(audit)


@pytest.mark.slow
def test_text_that_cannot_be_judged_has_no_category():
    assert nli.detect("Der Zug fährt um acht Uhr ab?").row(0) == (None, None)


@pytest.mark.slow
def test_captions_are_not_mislabelled(shared):
    summary = nli.audit(shared / "nli/snli_sample.tsv").summary
    assert summary["mislabelled_share"][0] < 0.01
