"""What the benchmarks share: inputs, timing and the verdict on each target."""

import random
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


def race(title, items, contestants, check=None, rounds=5):
    """Time each contestant once a round, and return their best times. The first is earcore."""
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
            start = time.perf_counter()
            result = contestant()
            best[name] = min(best[name], time.perf_counter() - start)
            del result
    for name, seconds in best.items():
        ratio = seconds / best["earcore"]
        print(f"  {name:36}{seconds * 1e3:12,.1f} ms {items / seconds:16,.1f}/s {ratio:7.2f}x")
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
