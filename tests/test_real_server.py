"""`transformers serve`, with a real chat model."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import CHAT_MODEL

import earcore

pytestmark = pytest.mark.slow


@pytest.fixture
def url():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = free.getsockname()
    program = Path(sys.executable).with_name("transformers")
    options = ["--host", address[0], "--port", str(address[1]), "--device", "cpu"]
    with subprocess.Popen([program, "serve", CHAT_MODEL, *options, "--dtype", "float32"]) as server:
        try:
            while server.poll() is None:
                with socket.socket() as client:
                    if client.connect_ex(address) == 0:
                        break
                time.sleep(0.2)
            yield f"http://{address[0]}:{address[1]}/v1"
        finally:
            server.kill()


def test_a_real_server_is_probed(url):
    kb = {"cat": {"legs": 4}, "bird": {"legs": 2}}
    run = earcore.probe(kb, f"openai:{CHAT_MODEL}", base_url=url, max_tokens=16, concurrency=2)
    assert run.missing == 0
    assert (run.facts["reply"].str.len_chars() > 0).all()
    assert (run.facts["status"] == "ok").any()
    assert 3 <= run.manifest["usage"]["output_tokens"] <= 3 * 16
