"""The detector's F1, calibration and speed. `--train` first trains the shipped weights anew."""

import sys
import zlib
from pathlib import Path

import polars as pl
from harness import SHARED, finish, require, seconds

from earcore import nli
from earcore.nli.detector.detecting import SHIPPED_WEIGHTS
from earcore.tables.text import grid

GUM = SHARED / "nli/gum_sentence_types.csv"
WRITTEN = Path(__file__).with_name("detector_sentences.csv")
HARD_LABELS = Path(__file__).with_name("detector_labels.csv")


def one_in(n, texts):
    return pl.Series([zlib.crc32(text.encode()) % n == 0 for text in texts])


def premises():
    """Those to train on, and a quarter of the randomly drawn ones to test on."""
    rows = pl.read_csv(SHARED / "nli/premises_model_labelled.csv")
    is_held_out = one_in(4, rows["premise"]) & (rows["drawn"] == "random")
    return rows.filter(~is_held_out), rows.filter(is_held_out)


def captions():
    """SNLI's pairs: the half whose premises are trained on, and the half that is held out."""
    pairs = nli.read_pairs(SHARED / "nli/snli_sample.tsv")
    is_held_out = one_in(2, pairs["premise"])
    return pairs.filter(~is_held_out), pairs.filter(is_held_out)


def hard_premises():
    """Premises of MNLI's training set that an earlier detector was unsure of, model-labelled."""
    pairs = nli.read_pairs(sorted((SHARED / "nli/published").glob("[0-7]*.csv")))
    pairs = pairs.unique("id", keep="first", maintain_order=True)
    labelled = pl.read_csv(HARD_LABELS).join(pairs, on="id", maintain_order="left")
    return labelled.select("premise", "category")


def train():
    scenes = captions()[0].select("premise", category=pl.lit("assertion"))
    nli.train_detector([premises()[0], hard_premises(), GUM, scenes, WRITTEN], SHIPPED_WEIGHTS)


def require_f1(title, table, least):
    print(f"\n{title}\n{grid(table)}")
    f1 = table["f1"][1]
    require(f"F1 {f1:.3f} for non-assertive, target {least}", f1 >= least)


def show_calibration(held_out):
    found = nli.detect(held_out["premise"], quiet=True).with_columns(truth=held_out["category"])
    found = found.drop_nulls()
    share, is_assertion = pl.col("p_assertion"), pl.col("truth") == "assertion"
    bins = found.group_by(tenth=(share * 10).floor().clip(0, 9))
    gaps = bins.agg(gap=(share - is_assertion).sum().abs())
    print(f"  expected calibration error {gaps['gap'].sum() / len(found):.3f}")
    print(f"  the right one of four categories: {(found['category'] == found['truth']).mean():.3f}")


def require_harmless_on_captions():
    scores = nli.evaluate("hf:cross-encoder/nli-MiniLM2-L6-H768", captions()[1]).scores
    alone, gated = scores.filter(set="ordinary")["value"]
    what = f"held-out captions: {alone:.3f} alone and {gated:.3f} gated, target within 0.02"
    require(what, alone - gated <= 0.02)


if __name__ == "__main__":
    if "--train" in sys.argv:
        train()
    held_out = premises()[1]
    require_f1("Held-out MNLI premises", nli.score_detector(held_out), 0.92)
    show_calibration(held_out)
    speed = len(held_out) / seconds(lambda: nli.detect(held_out["premise"], quiet=True))
    require(f"{speed:.0f} sentences a second, target 200", speed >= 200)
    require_f1("GUM, dev split", nli.score_detector(GUM, split="dev"), 0.93)
    require_harmless_on_captions()
    finish()
