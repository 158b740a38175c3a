"""Never paying twice: across reruns, changes, crashes and processes."""

import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from service import Service

import earcore
from earcore.core.errors import StoreError

LARGE = {f"s{s}": {f"e{e}": s + e + 1 for e in range(8)} for s in range(6)}
PROMPTS = 48 + 15 * 64


@pytest.fixture
def start(service):
    earcore.load_kb(LARGE).listed.write_csv("kb.csv")

    def command(*flags, **options):
        arguments = ["run", "kb.csv", "-m", "openai:m", "--base-url", service.url, *flags]
        return subprocess.Popen(
            [sys.executable, "-m", "earcore", *arguments, "--concurrency", "8"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    return command


def finish(process):
    errors = process.communicate(timeout=120)[1]
    assert "Traceback" not in errors
    return process.returncode, errors


def test_a_rerun_asks_nothing(ask, service):
    assert ask().scores.equals(ask().scores)
    assert len(service.bodies) == 26


def test_a_new_fact_asks_only_the_new_prompts(ask, service, kb):
    ask()
    run = ask(kb=kb | {"tricycle": {"wheels": 3, "seats": 1}})
    assert len(service.bodies) == len(run.facts) + len(run.quads) > 26


def test_models_endpoints_and_settings_never_share_replies(ask, service):
    with closing(Service().start()) as other:
        for options in [{}, {"model": "openai:b"}, {"temperature": 1}, {"max_tokens": 9}]:
            ask(**options)
        ask(base_url=other.url)
        assert (len(service.bodies), len(other.bodies)) == (4 * 26, 26)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.slow
def test_killed_runs_repeat_only_what_was_in_flight(service, start):
    service.delay = 0.005
    points = sorted(random.Random(0).sample(range(PROMPTS - 200), 4))
    for point, name in zip(points, ["SIGKILL", "SIGINT"] * 2, strict=True):
        # A shell's background jobs inherit SIGINT ignored.
        process = start(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        point = max(point, len(service.bodies) + 1)
        while len(service.bodies) < point and process.poll() is None:
            time.sleep(0.001)
        process.send_signal(getattr(signal, name))
        assert finish(process)[0] == (-9 if name == "SIGKILL" else 130)
    assert finish(start("-o", "run"))[0] == 0
    assert PROMPTS <= len(service.bodies) <= PROMPTS + 2 * 8
    assert earcore.open_run("run").missing == 0


@pytest.mark.parametrize("flags", [[], ["--batch"]])
@pytest.mark.slow
def test_two_processes_share_the_store_and_the_work(service, start, flags):
    processes = [start("-o", name, *flags) for name in "ab"]
    assert [finish(process)[0] for process in processes] == [0, 0]
    assert len(service.answered) == PROMPTS
    assert earcore.open_run("a").quads.equals(earcore.open_run("b").quads)


@pytest.mark.slow
def test_a_full_disk_is_named_and_loses_nothing_saved(service, start):
    resource = pytest.importorskip("resource")
    limit = (resource.RLIMIT_FSIZE, (500_000, 500_000))
    status, errors = finish(start(preexec_fn=lambda: resource.setrlimit(*limit)))
    assert (status, "disk may be full" in errors) == (1, True)
    assert 20 < len(service.bodies) < PROMPTS
    assert finish(start())[0] == 0
    assert len(service.bodies) <= PROMPTS + 8


def test_a_store_that_cannot_be_read_is_named_and_left_alone(ask):
    path = Path(".cache/answers.sqlite")
    ask()
    with closing(sqlite3.connect(path)) as store:
        store.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="upgrade"):
        ask()
    path.write_text("not a database" * 100)
    with pytest.raises(StoreError, match=r"answers\.sqlite"):
        ask()
    assert path.read_text().startswith("not a database")
