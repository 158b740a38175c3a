"""What the benchmarks share: inputs, timing and the verdict on each target."""

import random
import re
import sys
import time
from pathlib import Path

import earcore

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
missed = []


def random_base(subjects, elements, density, seed=0):
    draws = random.Random(seed)
    return earcore.load_kb(
        {
            f"subject {s}": {
                f"element {e}": draws.randint(1, 10)
                for e in range(elements)
                if draws.random() < density
            }
            for s in range(subjects)
        }
    )


def seconds(work):
    start = time.perf_counter()
    result = work()  # noqa: F841 (freeing it is not timed)
    return time.perf_counter() - start


def peak_megabytes():
    """Of this process alone: getrusage would count its parent's too."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3


def race(title, items, contestants, check=None, rounds=3, streak=3):
    """Return each contestant's best time. The first is earcore.

    In a round each runs `streak` times in a row, so that all find their own allocator warm.
    Otherwise those that follow another user of Polars would inherit its pages, and the rest not.
    """
    print(f"\n{title}: {items:,}")
    if check:
        ours, *peers = contestants.values()
        expected = ours()
        for peer in peers:
            check(expected, peer())
        del expected
    best = dict.fromkeys(contestants, float("inf"))
    for _ in range(rounds):
        for name, contestant in contestants.items():
            best[name] = min(best[name], *(seconds(contestant) for _ in range(streak)))
    for name, least in best.items():
        ratio = least / best["earcore"]
        print(f"  {name:36}{least * 1e3:12,.1f} ms {items / least:16,.1f}/s {ratio:7.2f}x")
    return best


def require(what, holds):
    print(f"  {'met' if holds else 'MISSED'}: {what}")
    if not holds:
        missed.append(what)


def target(times, ratio, peer=""):
    """Require earcore to be `ratio` times as fast as the best peer whose name starts so."""
    peers = [t for name, t in times.items() if name != "earcore" and name.startswith(peer)]
    measured = min(peers) / times["earcore"]
    require(f"{measured:.2f}x {peer or 'the best peer'}, target {ratio}x", measured >= ratio)


def finish():
    sys.exit(1 if missed else 0)
