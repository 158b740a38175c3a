"""`canonicalise` beside one Polars regex, which only finds the first comparative."""

import random

import polars as pl
from harness import SHARED, finish, race, target

import earcore
from earcore.core.schema import RELATION, STATUS

WORDS = {
    **dict.fromkeys(["less", "fewer", "smaller", "lower"], "less"),
    **dict.fromkeys(["same", "equal"], "same"),
    **dict.fromkeys(["more", "greater", "larger", "higher"], "more"),
}
REPLIES = 1_000_000


def polars_regex(replies):
    word = pl.col("reply").str.extract(rf"(?i-u)\b({'|'.join(WORDS)})\b", 0)
    answer = word.str.to_lowercase().replace_strict(WORDS, default=None, return_dtype=RELATION)
    ok, unparsed = pl.lit("ok", STATUS), pl.lit("unparsed", STATUS)
    status = pl.when(pl.col("answer").is_null()).then(unparsed).otherwise(ok)
    return replies.lazy().select(answer=answer).with_columns(status=status).collect()


def compare(title, probes):
    # The round trip gives each reply bytes of its own, as replies from a model have.
    probes = probes.sample(REPLIES, with_replacement=True, seed=0)
    probes = pl.DataFrame(probes.to_dict(as_series=False))
    reply, sentence = probes["reply"], probes["sentence"]
    contestants = {
        "earcore": lambda: earcore.canonicalise(reply, "relation", sentence),
        "Polars, one regex": lambda: polars_regex(probes),
        "earcore, without sentences": lambda: earcore.canonicalise(reply, "relation"),
    }
    return race(f"{title}, {reply.str.len_bytes().mean():.0f} bytes", REPLIES, contestants)


def filled(form):
    quads = earcore.with_prompts(earcore.expand("starter"), "starter", "0shot-a")
    words = pl.Series(random.Random(0).choices(list(WORDS), k=len(quads)))
    return quads.with_columns(word=words).select("sentence", reply=form)


if __name__ == "__main__":
    halves = pl.col("sentence").str.split("<mask>")
    exact = halves.list.first() + pl.col("word") + halves.list.last()
    compare("filled sentences", filled(exact))
    reworded = pl.format(
        "Sure! I would say that the {} has {} {} than the {} has {}, generally speaking.",
        *("subject_a", "word", "element_a", "subject_b", "element_b"),
    )
    compare("reworded", filled(reworded))
    if SHARED.exists():
        recorded = pl.read_parquet(SHARED / "ear/recorded_quads.parquet")
        whole = recorded.filter("reply_is_whole").select("sentence", "reply")
        target(compare("recorded whole replies", whole), 0.5, "Polars")
    finish()
