"""Whole runs beside llama.cpp with its prompt cache, on a base of counts and on `countries`.

earcore's time covers all of `probe`: loading the model, the facts, the quads, the store and the
scores. llama.cpp gets only the quads, already tokenised and sorted, and reads one token's logits.
It needs `pip install gguf llama-cpp-python`, which compiles for some minutes.
"""

import os
import sys
import tempfile
from pathlib import Path

import llama_cpp
import polars as pl
import transformers
from harness import finish, require, seconds

import earcore
from earcore.models.local.tokens import shared_length

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from tiny import saved_as_gguf

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
TARGETS = {"F32": 2, "Q8_0": 1.5}
PEER_PROMPTS = 250


def convert(path, precision):
    model = transformers.AutoModelForCausalLM.from_pretrained(NAME, dtype="float32")
    saved_as_gguf(model, transformers.AutoTokenizer.from_pretrained(NAME), path, precision)
    return str(path)


def peer_rate(path, prompts):
    cores = os.cpu_count()
    peer = llama_cpp.Llama(path, n_threads=cores, n_threads_batch=cores, verbose=False)

    def work():
        for before, ids in zip([[], *prompts], prompts, strict=False):
            peer.n_tokens = shared_length(before, ids[:-1])
            peer.eval(ids[peer.n_tokens :])
            llama_cpp.llama_get_logits_ith(peer.ctx, -1)

    return len(prompts) / seconds(work)


def compare(title, kb, files, **scope):
    runs = []
    took = seconds(lambda: runs.append(earcore.probe(kb, f"hf:{NAME}", quiet=True, **scope)))
    ours, asker = len(runs[0].quads) / took, earcore.load_model(f"hf:{NAME}").asker
    quads = runs[0].quads.drop("sentence")
    texts = asker.render(earcore.with_prompts(quads, kb)["prompt"].to_list())
    prompts = sorted(transformers.AutoTokenizer.from_pretrained(NAME)(texts)["input_ids"])
    print(f"\n{title}: {len(runs[0].facts)} facts and {len(quads):,} quads, {ours:.1f} quads/s")
    for precision, path in files.items():
        ratio, wanted = ours / peer_rate(path, prompts[:PEER_PROMPTS]), TARGETS[precision]
        require(f"{ratio:.2f}x llama.cpp in {precision}, target {wanted}x", ratio >= wanted)


def six_subjects():
    facts = earcore.load_kb("starter").facts().filter(pl.col("count") > 0)
    return facts.filter(
        pl.col("subject").is_in(facts["subject"].unique(maintain_order=True)[:6].implode())
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EARCORE_CACHE"] = folder
        files = {own: convert(Path(folder, f"{own}.gguf"), own) for own in TARGETS}
        earcore.probe({"pen": {"caps": 1}, "jar": {"lids": 1}}, f"hf:{NAME}", quiet=True)
        if "countries" not in sys.argv:
            compare("counts", six_subjects(), files)
        if "counts" not in sys.argv:
            compare("countries", "countries", files, sample=2000)
    finish()
