import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from service import Service

import earcore
from earcore.cli import main

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
NLI_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """Each test has its own folder and answer store, and none of the developer's keys."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EARCORE_CACHE", str(tmp_path / ".cache"))
    for name in ("API_KEY", "BASE_URL", "ORG_ID", "PROJECT_ID"):
        monkeypatch.delenv(f"OPENAI_{name}", raising=False)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.exists():
        pytest.skip("the papers' data is not in ../shared/data")
    return SHARED


@pytest.fixture
def kb():
    return {"sparrow": {"legs": 2}, "tricycle": {"wheels": 3}, "human": {"legs": 2, "fingers": 10}}


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command in this process. Returns its status, output and errors."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["earcore", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return subprocess.CompletedProcess(arguments, stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setattr("earcore.models.hosted.retrying.FIRST_BACKOFF", 0.01)
    monkeypatch.setattr("earcore.models.hosted.batch.FIRST_POLL", 0.01)
    monkeypatch.setattr("earcore.models.hosted.chat.BLANK_WAIT", 0.01)
    monkeypatch.setattr("earcore.models.hosted.service.SETTLING_SECONDS", 0.2)
    with closing(Service().start()) as running:
        yield running


@pytest.fixture
def ask(service, kb):
    """Probe the service with the small base: 9 facts and 17 quads."""

    def probe(model="openai:gpt-4", **options):
        return earcore.probe(
            model=model, **{"kb": kb, "base_url": service.url, "quiet": True} | options
        )

    return probe
