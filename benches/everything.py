"""Every feature through the API and the command line, at three sizes, in awkward shapes.

Arguments choose features. A command's time includes starting Python, reading and writing. The ratio
is the best peer's time over the API's.
"""

import os
import random
import subprocess
import sys
import tempfile
from contextlib import ExitStack, chdir
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
from harness import finish, peak_megabytes, require, seconds

import earcore

SCALES = (0.1, 1, 10)
NAMES = ("Ŝpärrow 雀 of the northern marshes, no. {}", "left-hand ñubbins {}")
FEATURES = {}
held = ExitStack()


@dataclass
class Case:
    items: int
    api: object
    command: str = ""
    peers: list = field(default_factory=list)


def feature(function):
    FEATURES[function.__name__] = function
    return function


def base(subjects, elements, is_skewed=True):
    """Skewed, a few elements are common and a few subjects have many. Otherwise all have all."""
    draws, rows = random.Random(0), []
    for s in range(max(2, round(subjects))):
        own = min(elements, int(4 * draws.paretovariate(1.5)))
        skewed = (int(elements ** draws.random()) - 1 for _ in range(own))
        for e in set(skewed) if is_skewed else range(elements):
            rows.append((NAMES[0].format(s), NAMES[1].format(e), draws.randint(1, 12)))
    pl.DataFrame(rows, ["subject", "element", "count"], orient="row").write_csv("kb.csv")
    return earcore.load_kb("kb.csv")


def expansion(kb):
    import expand

    facts = kb.facts().cast({"count": pl.Int32})
    peers = [lambda: expand.polars_join_on_pairs(facts), lambda: expand.numpy_blocks(facts, False)]
    command = "expand kb.csv -o quads.parquet"
    return Case(earcore.Space(kb).size, lambda: earcore.expand(kb), command, peers)


def saved_run(quads, folder="run", model="baseline:presence"):
    return earcore.probe(base(400, 200), model, sample=round(quads), out=folder, quiet=True)


def sentences(n):
    forms = ["The {} was moved to {} in the spring.", "Who moved the {} to {}?", "A {} for {}"]
    draws = random.Random(0)
    place = "a hall in Zürich, which had long stood empty"
    texts = [
        draws.choice(forms).format(f"crate no. {i}", place[: draws.choice([6, 99])])
        for i in range(round(n))
    ]
    pairs = pl.DataFrame({"premise": texts, "hypothesis": "It was moved.", "label": "entailment"})
    pairs.write_csv("pairs.csv")
    return pairs


def towns(n):
    """As Excel saves a report: Windows-1252, a title, a row of units, separators and a footnote."""
    draws = random.Random(0)
    rows = (
        f"{i + 1};Écluse-sur-Saône {i}{'*' * (i % 50 == 0)};{draws.randint(10**3, 10**7):,};"
        f"{draws.uniform(1, 900):.1f};{draws.randint(900, 1990)};Région {i % 7}"
        for i in range(round(n))
    )
    head = ["Towns;;;;;", "No.;Town;Population;Area;Founded;Region", ";;;km²;;"]
    Path("towns.csv").write_text("\r\n".join([*head, *rows, "", "Source: invented"]), "cp1252")
    return earcore.load_kb("towns.csv")


@feature
def load_kb(scale):
    return Case(
        len(base(10_000 * scale, 2000).listed), lambda: earcore.load_kb("kb.csv"), "kb kb.csv"
    )


@feature
def untidy_table(scale):
    facts = len(towns(30_000 * scale).listed)
    return Case(facts, lambda: earcore.load_kb("towns.csv"), "kb towns.csv")


@feature
def split(scale):
    kb = towns(30_000 * scale)
    return Case(len(kb.subjects), lambda: earcore.split(kb), "kb towns.csv --split test")


@feature
def sample_triples(scale):
    values = pl.int_range(round(1e5 * scale), eager=True)
    pl.DataFrame({"name": "peak " + values.cast(str), "height (m)": values % 9000}).write_csv(
        "kb.csv"
    )
    kb, n = earcore.load_kb("kb.csv"), round(1e4 * scale)
    command = f"expand kb.csv --question order --sample {n} -o q.parquet"
    return Case(n, lambda: earcore.Space(kb, question="order").sample(n), command)


@feature
def run_differences(scale):
    kb, n = towns(3000), round(2e4 * scale)

    def work():
        run = earcore.probe(kb, "baseline:random", question="difference", sample=n, quiet=True)
        return str(earcore.analyse(run))

    return Case(n, work, f"run towns.csv --question difference --sample {n} -m baseline:random")


@feature
def verdict(scale):
    kb, n = towns(3000), round(2e4 * scale)
    return Case(
        n,
        lambda: str(earcore.analyse(earcore.probe(kb, "baseline:random", sample=n, quiet=True))),
        f"run towns.csv --sample {n} -m baseline:random",
    )


@feature
def as_chat(scale):
    kb, n = towns(3000), round(5e4 * scale)
    quads = earcore.Space(kb, question="sum").sample(n)
    command = f"expand towns.csv --question sum --sample {n} --chat -o chats.jsonl"
    return Case(n, lambda: earcore.as_chat(quads, kb), command)


@feature
def reward(scale):
    kb = towns(3000)
    chats = earcore.as_chat(
        earcore.Space(kb, question="order").sample(round(2e3 * scale)), kb, "reason"
    )
    completions, checks = chats["completion"].to_list(), chats["check"].to_list()
    return Case(len(chats), lambda: earcore.reward(completions, checks))


@feature
def expand_skewed(scale):
    return expansion(base(170 * scale**0.5, 200))


@feature
def expand_dense(scale):
    return expansion(base(42 * scale**0.5, 60, is_skewed=False))


@feature
def sample(scale):
    kb, n = base(20_000, 2000), round(1e5 * scale)
    return Case(n, lambda: earcore.Space(kb).sample(n), f"expand kb.csv --sample {n} -o q.parquet")


@feature
def canonicalise_4kb(scale):
    from canonicalise import polars_regex

    quads = earcore.with_prompts(earcore.Space("everyday").sample(round(5000 * scale)), "everyday")
    musing = (
        "Let me think about the café's ledger, item by item, before I commit to anything. " * 49
    )
    quads = quads.with_columns(
        reply=pl.format("{} {}\nAnswer: {}", "subject_a", pl.lit(musing), "relation")
    )
    quads.drop("prompt").write_parquet("quads.parquet")
    earcore.load_kb("everyday").facts().with_columns(reply="count").write_parquet("facts.parquet")
    return Case(
        len(quads),
        lambda: earcore.canonicalise(quads["reply"], "relation", quads["sentence"]),
        "score --facts facts.parquet --quads quads.parquet",
        [lambda: polars_regex(quads)],
    )


@feature
def score_strings(scale):
    from score import polars_join

    kb = base(80 * scale**0.5, 200)
    names = pl.selectors.starts_with("subject", "element").cast(pl.String)
    facts = kb.facts().with_columns(names, answer="count")
    quads = earcore.expand(kb).with_columns(names, answer="relation")
    return Case(
        len(quads), lambda: earcore.score(facts, quads), peers=[lambda: polars_join(facts, quads)]
    )


@feature
def report(scale):
    run = saved_run(1e5 * scale)
    return Case(run.size, lambda: earcore.report("run", "api.html"), "report run")


@feature
def compare(scale):
    run, _ = saved_run(1e5 * scale), saved_run(1e5 * scale, "other", "baseline:random")
    return Case(run.size, lambda: earcore.compare("run", "other"), "compare run other")


@feature
def hosted(scale):
    import hosted

    url, kb = held.enter_context(hosted.server()), base(2, round(38 * scale**0.5), is_skewed=False)
    prompts = earcore.with_prompts(earcore.expand(kb), kb)["prompt"].to_list()
    command = f"run kb.csv -m openai:m --base-url {url} --concurrency {hosted.IN_FLIGHT}"
    return Case(
        len(prompts), lambda: hosted.ours(kb, url), command, [lambda: hosted.lm_eval(prompts, url)]
    )


@feature
def local(scale):
    kb, name = base(2, round(5 * scale**0.5), is_skewed=False), "hf:google/flan-t5-small"
    return Case(
        earcore.Space(kb).size, lambda: earcore.probe(kb, name, quiet=True), f"run kb.csv -m {name}"
    )


@feature
def nli_audit(scale):
    pairs = sentences(100 * scale)
    return Case(len(pairs), lambda: earcore.nli.audit(pairs), "nli audit pairs.csv")


@feature
def nli_long_premise(scale):
    premise = " ".join(sentences(50 * scale)["premise"])
    pairs, name = [(premise, "A crate was moved.")], "hf:cross-encoder/nli-MiniLM2-L6-H768"
    pl.DataFrame(pairs, ["premise", "hypothesis"], orient="row").write_csv("pairs.csv")
    words = len(premise.split())
    return Case(
        words, lambda: earcore.nli.predict(pairs, name, quiet=True), "nli predict pairs.csv"
    )


@feature
def nli_predict(scale):
    import transformers

    pairs, name = sentences(20 * scale), "cross-encoder/nli-MiniLM2-L6-H768"
    pipeline = transformers.pipeline("text-classification", name)
    inputs = [{"text": premise, "text_pair": text} for premise, text, _ in pairs.rows()]
    return Case(
        len(pairs),
        lambda: earcore.nli.predict(pairs, f"hf:{name}", gate=False, quiet=True),
        "nli predict pairs.csv --no-gate",
        [lambda: pipeline(inputs, batch_size=8)],
    )


def best(work):
    """Of two runs, since the first loads code and models, and of more if they are quick."""
    times = []
    while len(times) < 2 or (len(times) < 7 and sum(times) < 1):
        with tempfile.TemporaryDirectory() as os.environ["EARCORE_CACHE"]:
            times.append(seconds(work))
    return min(times)


def command_line(arguments):
    """Seconds and peak megabytes."""
    program = (
        "import atexit, harness, pathlib\n"
        "atexit.register(lambda: pathlib.Path('peak').write_text(str(harness.peak_megabytes())))\n"
        "import earcore.__main__"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent), "EARCORE_CACHE": "cache"}
    command = [sys.executable, "-c", program, *arguments.split()]
    took = seconds(
        lambda: subprocess.run(command, env=environment, capture_output=True, check=True)
    )
    return took, float(Path("peak").read_text())


def measure(name, scale):
    with tempfile.TemporaryDirectory() as folder, chdir(folder), held:
        case = FEATURES[name](scale)
        took = best(case.api)
        line = f"{name:17}{case.items:12,}{took:10.3f} s{peak_megabytes():7.0f} MB"
        line += f"{min(map(best, case.peers)) / took:8.2f}x" if case.peers else " " * 9
        print(
            line
            + ("{:9.2f} s{:7.0f} MB".format(*command_line(case.command)) if case.command else ""),
            flush=True,
        )
        if name == "sample_triples":
            require(f"{took:.2f} s, target 5", took < 5)
        if name == "report" and case.items >= 10**6:
            size = Path("report.html").stat().st_size / 1e6
            require(f"{took:.1f} s and {size:.1f} MB, targets 10 and 10", took < 10 and size < 10)


def start_up():
    def least(*arguments):
        run = lambda: subprocess.run([sys.executable, *arguments], capture_output=True)  # noqa: E731
        return min(seconds(run) for _ in range(7)) * 1e3

    extra = least("-c", "import earcore; earcore.expand") - least("-c", "import polars")
    require(f"earcore.expand is imported {extra:.0f} ms after Polars, target 100", extra <= 100)
    took = least("-m", "earcore", "--help")
    require(f"earcore --help in {took:.0f} ms, target 300", took <= 300)


if __name__ == "__main__" and sys.argv[1:2] == ["--one"]:
    measure(sys.argv[2], float(sys.argv[3]))
    finish()
elif __name__ == "__main__":
    start_up()
    print(
        f"{'':17}{'items':>12}{'API':>12}{'peak':>10}{'ratio':>9}{'command':>11}{'peak':>10}",
        flush=True,
    )
    for name in sys.argv[1:] or FEATURES:
        # A process for each, so that each has its own peak of memory.
        commands = ([sys.executable, __file__, "--one", name, str(scale)] for scale in SCALES)
        if any(list(map(subprocess.call, commands))):
            require(name, holds=False)
    finish()
