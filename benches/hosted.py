"""Chat calls beside the openai SDK and lm-eval, and memory as the prompts grow tenfold.

earcore's time is that of a whole `probe`: prompts, calls, the answer store and the scores.
"""

import asyncio
import logging
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
from harness import finish, race, random_base, require, target

import earcore

IN_FLIGHT = 256


@contextmanager
def server():
    program = [sys.executable, Path(__file__).with_name("slow_server.py")]
    with subprocess.Popen(program, stdout=subprocess.PIPE) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}/v1"
        finally:
            process.kill()


def ours(kb, url, concurrency=IN_FLIGHT):
    with tempfile.TemporaryDirectory() as os.environ["EARCORE_CACHE"]:
        run = earcore.probe(kb, "openai:m", base_url=url, concurrency=concurrency, quiet=True)
    assert not run.missing
    return run


async def sdk(prompts, url, transport):
    import openai

    remaining = iter(prompts)
    http = getattr(openai, transport)()
    async with openai.AsyncOpenAI(api_key="none", base_url=url, http_client=http) as client:

        async def work():
            for prompt in remaining:
                messages = [{"role": "user", "content": prompt}]
                await client.chat.completions.create(model="m", messages=messages, temperature=0)

        await asyncio.gather(*(work() for _ in range(IN_FLIGHT)))


def lm_eval(prompts, url):
    from lm_eval.api.instance import Instance
    from lm_eval.models.openai_completions import LocalChatCompletion

    peer = LocalChatCompletion(f"{url}/chat/completions", model="m", num_concurrent=IN_FLIGHT)
    chats = [peer.apply_chat_template([{"role": "user", "content": p}]) for p in prompts]
    requests = [Instance("generate_until", {}, (chat, {"until": []}), 0) for chat in chats]
    assert len(peer.generate_until(requests, disable_tqdm=True)) == len(prompts)


def compare(url):
    kb = random_base(5, 25, 1)
    frames = (earcore.with_prompts(probes, kb) for probes in (kb.facts(), earcore.expand(kb)))
    prompts = [prompt for frame in frames for prompt in frame["prompt"]]
    contestants = {
        "earcore": lambda: ours(kb, url),
        "openai SDK": lambda: asyncio.run(sdk(prompts, url, "DefaultAsyncHttpxClient")),
        "the SDK over aiohttp": lambda: asyncio.run(sdk(prompts, url, "DefaultAioHttpClient")),
        "lm-eval": lambda: lm_eval(prompts, url),
        "earcore, 32 in flight": lambda: ours(kb, url, 32),
    }
    times = race("chat calls", len(prompts), contestants, rounds=2, streak=1)
    target(times, 5, "openai SDK")
    target(times, 1, "lm-eval")


def memory(subjects, url):
    """Print the prompts, the peak memory and the size of the results."""
    peak, process = 0, psutil.Process()

    def watch():
        nonlocal peak
        while True:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    run = ours(random_base(int(subjects), 20, 1), url)
    frames = (run.facts, run.quads)
    print(sum(map(len, frames)), peak, sum(frame.estimated_size() for frame in frames))


def compare_memory(url):
    rest = []
    for subjects in ("11", "32"):
        output = subprocess.check_output([sys.executable, __file__, subjects, url])
        prompts, peak, results = map(int, output.split())
        print(
            f"  {prompts:,} prompts: {peak / 1e6:.0f} MB at peak, {results / 1e6:.0f} MB of results"
        )
        rest.append(peak - results)
    growth = rest[1] / rest[0]
    require(f"{growth:.2f}x the memory apart from the results, target 1.25x", growth <= 1.25)


if __name__ == "__main__" and len(sys.argv) > 1:
    memory(*sys.argv[1:])
elif __name__ == "__main__":
    logging.disable(logging.WARNING)
    os.environ["TQDM_DISABLE"] = "1"
    with server() as url:
        compare(url)
        compare_memory(url)
    finish()
