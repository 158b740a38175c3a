"""The report: one HTML file that needs no network."""

import re
from collections.abc import Sequence
from functools import cached_property
from operator import itemgetter
from pathlib import Path

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from earcore.analyses.analysis import analyse
from earcore.errors import InputError, explaining
from earcore.files import FilePath, replacing, require_writable
from earcore.nli.results import KIND, Results, open_results
from earcore.reporting.figures import Figure, as_svg, save_figure
from earcore.reporting.nli_figures import nli_figures
from earcore.reporting.probing_figures import answers_by_run, run_figures
from earcore.reporting.sections import Section, nli_section, run_section
from earcore.runs.folders import kind_of, read_manifest, result_folders
from earcore.runs.run import Run, open_run
from earcore.runs.summary import brief
from earcore.runs.table import table
from earcore.tables.text import as_html

Source = Run | Results | FilePath

MOST_PROBES, MOST_PROBE_BYTES, LONGEST_TEXT = 7000, 5_000_000, 1500
_MARK = '<meta name="generator" content="earcore">'


def report(
    runs: Source | Sequence[Source], out: FilePath = "report.html", *, subjects: Sequence[str] = ()
) -> Path:
    """Write the findings, Table 1, the figures and a list of probes into one HTML file.

    Args:
        runs: Runs, NLI results, or their folders.
        out: The file. It may replace an earlier report, and nothing else.
        subjects: Those whose predicted counts are drawn. By default the three most biased.
    """
    path = Path(out).expanduser()
    require_replaceable(path)
    Report(runs if isinstance(runs, list | tuple) else [runs], subjects).save(path)  # type: ignore[list-item]
    return path


def figures(run: Source, *, subjects: Sequence[str] = ()) -> dict[str, Figure]:
    """A report's figures as Altair charts, by title. `save_figure` writes one as SVG or PNG."""
    (opened,) = _open([run])
    return (
        nli_figures(opened.scores)
        if isinstance(opened, Results)
        else run_figures(analyse(opened), subjects)
    )


def require_replaceable(path: Path) -> None:
    require_writable(path.parent)
    with explaining(f"cannot write {path}", OSError):
        if path.exists() and _MARK.encode() not in path.read_bytes()[:400]:
            raise InputError(f"{path} exists and is no earcore report; name another file")


def _open(sources: Sequence[Source]) -> list[Run | Results]:
    opened: list[Run | Results] = []
    for source in sources:
        if isinstance(source, Run | Results):
            opened.append(source)
            continue
        for folder in result_folders([source]):
            is_nli = kind_of(read_manifest(folder)) == KIND
            opened.append(open_results(folder) if is_nli else open_run(folder))
    return opened


class Report:
    def __init__(self, sources: Sequence[Source], subjects: Sequence[str]) -> None:
        self._opened = _open(sources)
        self._subjects = [subjects] if isinstance(subjects, str) else subjects
        self._runs = [own for own in self._opened if isinstance(own, Run)]
        if not self._opened:
            raise InputError("a report needs a run")

    @cached_property
    def sections(self) -> list[Section]:
        most = MOST_PROBES // len(self._opened) + 1
        return [
            run_section(own, self._control(own), self._subjects, most)
            if isinstance(own, Run)
            else nli_section(own, most)
            for own in self._opened
        ]

    def _control(self, run: Run) -> Run | None:
        """The same model's run of the same quads under the prompt that states both counts."""
        if run.prompt_name == "control":
            return None
        shared = itemgetter("model", "knowledge_base", "design")
        alike = (other for other in self._runs if shared(other.manifest) == shared(run.manifest))
        return next((other for other in alike if other.prompt_name == "control"), None)

    def table(self, *, is_for_reading: bool) -> pl.DataFrame:
        """Table 1, or if there are no runs, the NLI scores."""
        if not self._runs:
            return pl.concat((own.scores for own in self._opened), how="diagonal")
        return brief(self._runs) if is_for_reading else table(self._runs)

    def save(self, path: Path) -> None:
        pages = Environment(
            loader=PackageLoader(__package__, "."),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
        )
        page = pages.get_template("report.html").render(
            sections=self.sections,
            table=brief(self._runs) if self._runs else None,
            by_run=answers_by_run(self._runs) if len(self._runs) > 1 else None,
            listed=lambda section: _within(section.probes, MOST_PROBE_BYTES // len(self.sections)),
            as_svg=as_svg,
            as_html=as_html,
        )
        with replacing(path) as draft:
            draft.write_text(page, "utf-8")

    def save_figures(self, folder: Path, suffix: str) -> None:
        for number, section in enumerate(self.sections, 1):
            for title, figure in section.figures.items():
                words = re.sub(r"\W+", "-", f"{number} {section.title[-60:]} {title[-60:]}".lower())
                save_figure(figure, folder / f"{words}.{suffix}")


def _within(probes: pl.DataFrame, most_bytes: int) -> pl.DataFrame:
    """With long texts cut, and a random part of the rows if they would still be too much."""
    text = pl.all().fill_null("")
    cut = pl.when(text.str.len_chars() > LONGEST_TEXT).then(text.str.head(LONGEST_TEXT) + " [cut]")
    probes = probes.select(cut.otherwise(text))
    size = pl.sum_horizontal(text.str.len_bytes() + 4 * text.str.count_matches("[<>&'\"]")) + 80
    shuffled = (
        probes.with_columns(size=size).with_row_index().sample(fraction=1, shuffle=True, seed=0)
    )
    return (
        shuffled.filter(pl.col("size").cum_sum() <= most_bytes).sort("index").drop("index", "size")
    )
