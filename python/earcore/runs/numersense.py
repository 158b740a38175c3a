"""NumerSense: sentences with a masked number word, from no and zero to ten."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from earcore.answers import read_answers
from earcore.asking.ask import ask, estimate_work, require_all
from earcore.asking.questions import Job
from earcore.errors import InputError
from earcore.files import FilePath, read_text
from earcore.models import open_model
from earcore.models.protocol import Options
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
from earcore.scores.intervals import clustered_share
from earcore.settings import Settings
from earcore.tables.cells import tidy
from earcore.tables.text import grid
from earcore.tables.writing import write_table

_COUNTS = NUMERSENSE | {str(count): count for count in NUMERSENSE.values()}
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
        for k in (1,) if self.manifest["model"]["method"] == "text generated" else (1, 2, 3):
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


def holds_masked_sentences(name: str) -> bool:
    path = Path(name).expanduser()
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(4096).replace(b"\0", b"").lower()
    # A base with `<mask>` in one of its names is no such file.
    lines = [line for line in head.splitlines() if line.strip()]
    return 2 * sum(b"<mask>" in line for line in lines) > len(lines)


class Benchmark:
    def __init__(self, file: FilePath, models: Sequence[str], settings: Settings) -> None:
        self._probes, self._settings = _read(Path(file).expanduser()), settings
        opened = [open_model(spec, settings) for spec in models]
        sentences = self._probes.select(sentence="probe", repeat=0)
        self._work = [
            (
                m,
                [
                    Job(
                        "" if m.fills_sentences else f"{FILL_FACT}\n\n",
                        sentences,
                        Options("numeral"),
                    )
                ],
            )
            for m in opened
        ]
        shared = {"kind": "numersense", "data": frame_digest(self._probes)}
        self.manifests = [
            new_manifest(**shared, model={"name": m.name, "method": m.method, **m.description})
            for m in opened
        ]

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


def _read(path: Path) -> pl.DataFrame:
    rows: list[tuple[str, int | None]] = []
    for number, line in enumerate(io.StringIO(read_text(path), None), 1):
        # A spreadsheet may have put a comma or a semicolon for the tab.
        cells = re.split(
            r'\t|(?<=[.!?"]) ?[,;](?= ?"?\w*"?$)', re.sub("(?i)<mask>", "<mask>", line.strip())
        )
        at = next((i for i, cell in enumerate(cells) if "<mask>" in cell), 0)
        sentence, gold = cells.pop(at), (cells[at:] or cells or [""])[0].strip(' "').lower()
        if "<mask>" not in sentence and gold not in _COUNTS and not (rows and sentence):
            continue  # an empty line, a title or a header
        if sentence.count("<mask>") != 1 or gold not in ("", *_COUNTS):
            raise InputError(
                f"{path}, line {number}: expected a sentence with one <mask>, and perhaps a tab "
                "and a number from zero to ten"
            )
        if re.fullmatch('"([^"]|"")*"', sentence):
            sentence = sentence[1:-1].replace('""', '"')
        rows.append((sentence, _COUNTS.get(gold)))
    if not rows:
        raise InputError(f"{path} holds no sentence with a <mask>")
    probes = pl.DataFrame(rows, {"probe": pl.String, "gold": pl.Int64}, orient="row")
    return probes.with_columns(tidy(probes["probe"]))
