"""NumerSense: sentences with a masked number word, from no and zero to ten."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from earcore.answers import read_answers
from earcore.asking.ask import ask, estimate_work, require_all
from earcore.asking.questions import Job
from earcore.files import FilePath
from earcore.models import methods, open_model
from earcore.models.protocol import Model, Options
from earcore.models.spellings import NUMERSENSE
from earcore.prompts import FILL_FACT
from earcore.runs.folders import (
    Manifest,
    claim,
    frame_digest,
    new_manifest,
    require_free,
    save_folder,
)
from earcore.runs.masked_sentences import read_masked_sentences
from earcore.scores.intervals import clustered_share
from earcore.settings import Settings
from earcore.tables.text import grid
from earcore.tables.writing import write_table

_WORDS = {count: word for word, count in NUMERSENSE.items()}


@dataclass(frozen=True, repr=False)
class Ranked:
    manifest: Manifest
    probes: pl.DataFrame
    """probe, gold, reply, and `result_list`: each word and its score, the best first."""

    @property
    def scores(self) -> pl.DataFrame:
        """hit@1, and hit@2 and hit@3 where options are ranked, for probes with a gold answer."""
        known, rows = self.probes.drop_nulls("gold"), []
        counts = pl.element().struct.field("word").replace_strict(NUMERSENSE)
        ranking = pl.col("result_list").list.eval(counts)
        for k in (1, 2, 3) if self.manifest["model"]["method"] in methods.RANKING else (1,):
            hits = known.select(ranking.list.head(k).list.contains(pl.col("gold"))).to_series()
            share = clustered_share(hits, known["probe"])
            rows.append(share.select(pl.lit(f"hit@{k}").alias("metric"), pl.all()))
        return pl.concat(rows)

    def save(self, folder: FilePath) -> None:
        """With `predictions.jsonl` in the benchmark's own format."""
        folder = Path(folder).expanduser()
        claim(folder, self.manifest)
        write_table(self.probes.lazy().select("probe", "result_list"), folder / "predictions.jsonl")
        save_folder(
            folder, self.manifest, {"probes": self.probes.lazy(), "scores": self.scores.lazy()}
        )

    def __repr__(self) -> str:
        head = (
            "{name}, {method}: ".format(**self.manifest["model"]) + f"{len(self.probes):,} probes"
        )
        has_gold = self.probes["gold"].is_not_null().any()
        return f"{head}\n{grid(self.scores)}" if has_gold else f"{head}, without gold answers"


def numersense(
    file: FilePath, model: str, *, out: FilePath | None = None, quiet: bool = False, **options: Any
) -> Ranked:
    """Run a file in NumerSense's format.

    Args:
        file: A sentence with `<mask>` on each line, and after a tab its answer, if that is known.
        model: As for `probe`.
        out: A folder for the results and `predictions.jsonl`.
        quiet: Show no progress.
        **options: The fields of `Settings`.
    """
    benchmark = Benchmark(file, [model], Settings.of(options))
    (ranked,) = benchmark.run([None if out is None else Path(out).expanduser()], quiet)
    return ranked


class Benchmark:
    def __init__(self, file: FilePath, models: Sequence[str], settings: Settings) -> None:
        self._probes, self._settings = read_masked_sentences(Path(file).expanduser()), settings
        opened = [open_model(spec, settings) for spec in models]
        self._work = [(model, [self._job(model)]) for model in opened]
        shared = {"kind": "numersense", "data": frame_digest(self._probes)}
        self.manifests = [new_manifest(**shared, model=model.describe()) for model in opened]

    def _job(self, model: Model) -> Job:
        opening = "" if model.fills_sentences else f"{FILL_FACT}\n\n"
        return Job(opening, self._probes.select(sentence="probe", repeat=0), Options("numeral"))

    def estimate(self) -> pl.DataFrame:
        return estimate_work(self._work)

    def run(self, folders: Sequence[Path | None], quiet: bool) -> Iterator[Ranked]:
        for folder, manifest in zip(folders, self.manifests, strict=True):
            if folder:
                require_free(folder, manifest)
        asked = ask(self._work, self._settings, quiet)
        for folder, manifest, (replies,) in zip(folders, self.manifests, asked, strict=True):
            ranked = Ranked(manifest, self._ranked(require_all(replies)))
            if folder:
                ranked.save(folder)
            yield ranked

    def _ranked(self, replies: pl.DataFrame) -> pl.DataFrame:
        said = read_answers(replies.with_columns(sentence=self._probes["probe"]), "count")
        lists = []
        for logprobs, count in said["logprobs", "answer"].rows():
            scores = (
                dict(zip(NUMERSENSE, pl.Series(logprobs).exp(), strict=True)) if logprobs else {}
            )
            if not logprobs and count in _WORDS:
                scores = {_WORDS[count]: 1.0}
            words = sorted(scores, key=scores.__getitem__, reverse=True)
            lists.append([{"word": word, "score": scores[word]} for word in words])
        dtype = pl.List(pl.Struct({"word": pl.String, "score": pl.Float64}))
        return self._probes.with_columns(replies["reply"], pl.Series("result_list", lists, dtype))
