"""What a user sees, and is asked, while work goes on. All of it goes to standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)

from earcore.core.terminal import printable

LOG_SECONDS = 10


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr)


def is_interactive() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def confirm(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


@contextmanager
def progress(title: str, total: int, quiet: bool) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar, or in a log writes a line now and then."""
    if not quiet and total and not sys.stderr.isatty():
        yield _logged(title, total)
        return
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
    )
    console = Console(stderr=True)
    with Progress(
        *columns, console=console, disable=quiet or not total, refresh_per_second=4
    ) as bar:
        task = bar.add_task(printable(title), total=total)
        yield lambda steps: bar.advance(task, steps)


def _logged(title: str, total: int) -> Callable[[int], None]:
    start = last = time.monotonic()
    done = 0
    tell(f"{title}: 0 of {total:,}")

    def advance(steps: int) -> None:
        nonlocal done, last
        done, now = done + steps, time.monotonic()
        # A long run logs less and less often.
        if done >= total or now - last >= max(LOG_SECONDS, (now - start) / 10):
            tell(f"{title}: {done:,} of {total:,}, after {now - start:,.0f} s")
            last = now

    return advance
