"""Whole studies of a small real model from the command line, follow-ups included."""

import os
import random
import subprocess
import sys
import tempfile
from contextlib import chdir
from functools import partial

import polars as pl
from harness import finish, require, seconds

STUDIES = {
    "193 countries": "countries",
    "193 countries, with written replies": "countries --generate --max-tokens 48",
    "a million towns": "towns.csv",
    "a million towns, 2,000 comparisons": "towns.csv --sample 2000",
}


def write_towns(n):
    draws = random.Random(0)
    sizes = [round(draws.lognormvariate(9, 1.5)) + 1 for _ in range(n)]
    names = [f"Town {i}" for i in range(n)]
    pl.DataFrame({"town": names, "population": sizes}).write_csv("towns.csv")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_towns(10**6)
        for title, arguments in STUDIES.items():
            os.environ["EARCORE_CACHE"] = f"{folder}/{title}"
            command = [sys.executable, "-m", "earcore", "study", *arguments.split()]
            work = partial(subprocess.run, command, capture_output=True, check=True)
            first, again = seconds(work), seconds(work)
            print(f"{title}: {first:.0f} s, and {again:.1f} s when repeated", flush=True)
            if arguments == "countries":
                require(f"{first:.0f} s, target 120", first <= 120)
    finish()
