"""The commands that read saved results."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import earcore
from earcore.cli.options import App, Overwrite
from earcore.core.errors import InputError

app = App()


@app.command()
def report(
    folders: Annotated[
        list[Path], Argument(metavar="RUN...", help="Runs or NLI results, or a folder of them.")
    ],
    out: Annotated[Path, Option("--out", "-o", help="The HTML file.")] = Path("report.html"),
    subject: Annotated[
        list[str] | None, Option(help="A subject to show the predicted counts of. Repeatable.")
    ] = None,
    figures: Annotated[Path | None, Option(help="A folder to export the figures to.")] = None,
    figure_format: Annotated[Literal["svg", "png"], Option(help="For --figures.")] = "svg",
    table: Annotated[
        Path | None, Option(help="A .md, .tex or .csv to export the table to.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write one HTML file of findings, tables, figures and replies, which needs no network."""
    from earcore.reporting.page import require_replaceable, save_figures, save_page
    from earcore.reports import Report
    from earcore.tables.writing import output_format, require_new

    require_replaceable(out)
    if table:
        output_format(table)
        require_new(table, overwrite)
    made = Report(folders, subject or ())
    save_page(made.sections, out)
    if figures:
        save_figures(made.sections, figures, figure_format)
    if table:
        earcore.write_table(
            made.table(is_for_reading=table.suffix.lower() in (".md", ".tex")), table
        )
    print(f"Wrote {', '.join(str(path) for path in (out, figures, table) if path)}")


@app.command()
def compare(
    folders: Annotated[list[Path], Argument(metavar="RUN...", help="Runs, or a folder of them.")],
) -> None:
    """Give each run's paired differences from the first, on their common quads."""
    from earcore.probing.runs.run import as_runs

    first, *others = as_runs(folders)
    if not others:
        raise InputError("give two runs or more")
    print("\n\n".join(repr(earcore.compare(first, other)) for other in others))
