"""Spaces too large to build: loading, size, samples, slices and streaming."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import finish, peak_megabytes, random_base, require, seconds

import earcore

STREAMED = 10**9


def large_base(path):
    """100,000 subjects with ten of 1,000 elements each."""
    draws = np.random.default_rng(0)
    subject = np.repeat(np.arange(100_000), 10)
    element = np.tile(np.arange(10), 100_000) * 100 + draws.integers(0, 100, 10**6)
    facts = pl.DataFrame(
        {"subject": subject, "element": element, "count": draws.integers(1, 99, 10**6)}
    )
    facts.with_columns(
        pl.format(f"{name} {{}}", name).alias(name) for name in ("subject", "element")
    ).write_csv(path)


def sample(path, double_null):
    start = time.perf_counter()
    space = earcore.Space(path, include_double_null=double_null)
    loaded = time.perf_counter() - start
    assert space.sample(10**6).height == 10**6
    took, limit = time.perf_counter() - start, 5 if double_null else 15
    print(f"\n{space.size:.2e} quads, double nulls {double_null}; loaded in {loaded:.1f} s")
    require(f"loading, size and a sample of 1M in {took:.1f} s, target {limit}", took < limit)
    require(f"{peak_megabytes():.0f} MB, target 1000", peak_megabytes() < 1000)
    first, last = (
        min(seconds(lambda at=at: space.slice(at, 10**6)) for _ in range(5))
        for at in (0, space.size - 10**6)
    )
    require(
        f"1M quads from the end in {last * 1e3:.0f} ms, from the start in {first * 1e3:.0f}",
        last < 1.5 * first,
    )


def stream(double_null):
    space = earcore.Space(
        random_base(450 if double_null else 1260, 100, 0.2), include_double_null=double_null
    )
    assert space.size > STREAMED
    speed = space.size / seconds(lambda: sum(map(len, space.batches())))
    print(f"\nStreaming {space.size:.2e} quads, double nulls {double_null}")
    require(f"{peak_megabytes():.0f} MB, target 500", peak_megabytes() < 500)
    kb = random_base(100, 100, 0.2)
    took = min(
        seconds(lambda: earcore.expand(kb, include_double_null=double_null)) for _ in range(5)
    )
    ratio = speed * took / earcore.Space(kb, include_double_null=double_null).size
    require(f"{speed / 1e6:.0f}M a second, {ratio:.2f} of expand's speed, target 0.5", ratio >= 0.5)


if __name__ == "__main__" and len(sys.argv) > 1:
    path, double_null = sys.argv[1], sys.argv[2] == "True"
    stream(double_null) if path == "stream" else sample(path, double_null)
    finish()
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        large_base(file := Path(folder, "kb.csv"))
        # A process for each, so that each has its own peak of memory.
        jobs = [
            [str(work), str(double_null)]
            for work in (file, "stream")
            for double_null in (True, False)
        ]
        sys.exit(max(subprocess.call([sys.executable, __file__, *job]) for job in jobs))
