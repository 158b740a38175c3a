"""Local models, as users name them."""

import json
import math
import sys
from pathlib import Path

import polars as pl
import pytest
import torch
import transformers
from conftest import CHAT_MODEL
from tiny import saved, tiny, tokenizer_of

import earcore
from earcore.errors import InputError, ModelError
from earcore.local.options import OptionScorer
from earcore.prompts import fill, load_template

BERT = "google-bert/bert-base-uncased"
KB = {"cat": {"legs": 4}, "bicycle": {"wheels": 2}}


@pytest.fixture
def tokenizer():
    return tokenizer_of(CHAT_MODEL)


def test_ten_can_beat_one(tokenizer):
    model = transformers.AutoModelForCausalLM.from_pretrained(CHAT_MODEL, dtype="float32")
    scorer = OptionScorer(
        model, tokenizer, [[" 1"], [" 10"]], with_end=True, opening=(), batch_tokens=99
    )
    [[(_, (one, ten))]] = scorer.run(["5, 6, 7, 8, 9,"])
    assert ten > math.log(0.5) > one + 2


@pytest.mark.parametrize(
    ("name", "prompt", "method"),
    [
        (CHAT_MODEL, "question", "options scored"),
        (BERT, "0shot-a", "mask filled"),
        (BERT, "question", "mask filled"),
        ("openai-community/gpt2", "1shot-b", "sentences scored"),
        ("google/flan-t5-small", "0shot-a", "options scored"),
    ],
)
def test_a_real_model_is_probed_by_its_own_method(name, prompt, method):
    run = earcore.probe(KB, f"hf:{name}", prompt=prompt)
    assert run.manifest["model"]["method"] == method
    assert len(run.manifest["model"]["revision"]) == 40
    assert run.facts["logprobs"].list.len().to_list() == [11] * 4
    for probes in (run.facts, run.quads):
        assert (probes["status"] == "ok").all()
        held = probes["logprobs"].list.eval(pl.element().exp()).list.sum()
        assert held.is_between(0.05, 1 + 1e-9).all()


def test_a_real_model_writes_replies_that_are_read():
    run = earcore.probe(KB, f"hf:{CHAT_MODEL}", generate=True, max_tokens=12)
    assert run.manifest["model"]["method"] == "text generated"
    cat = run.facts.filter(subject="cat", element="legs").row(0, named=True)
    assert (cat["answer"], cat["status"]) == (4, "ok")
    with pytest.raises(ModelError, match="cannot generate"):
        earcore.probe(KB, f"hf:{BERT}", generate=True)


def test_under_form_b_each_option_takes_its_preposition():
    filled = [fill("It is <mask> to/than 2.", word) for word in ("fewer", "same", "equal")]
    assert filled == ["It is fewer than 2.", "It is the same as 2.", "It is equal to 2."]
    opening = load_template("1shot-b", earcore.load_kb(KB)).opening("fact", bare=True)
    assert opening == "A typical week usually has 7 days.\n\n"


def test_a_special_token_in_a_name_is_refused(kb, tokenizer):
    with pytest.raises(InputError, match="<reponame>"):
        earcore.probe(kb | {"a <reponame>": {}}, saved(tiny("llama", tokenizer), tokenizer))


def test_a_model_without_its_head_is_refused(kb):
    tokenizer = tokenizer_of(BERT)
    with pytest.raises(ModelError, match="lacks weights"):
        earcore.probe(kb, saved(tiny("bert", tokenizer, "MaskedLM").bert, tokenizer))


def test_pickled_weights_are_never_loaded(kb, tokenizer):
    model = tiny("llama", tokenizer)
    saved(model, tokenizer)
    Path("model/model.safetensors").unlink()
    torch.save(model.state_dict(), "model/pytorch_model.bin")
    with pytest.raises(ModelError, match="safetensors"):
        earcore.probe(kb, "hf:model")


def test_remote_code_runs_only_when_asked(kb, tokenizer, monkeypatch, tmp_path):
    monkeypatch.setattr(
        "transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "code")
    )
    monkeypatch.setattr("sys.path", list(sys.path))
    saved(tiny("llama", tokenizer), tokenizer)
    Path("model/own.py").write_text(
        "import transformers as t\nopen('ran', 'w').close()\n"
        "class Config(t.LlamaConfig): model_type = 'own'\n"
        "class Model(t.LlamaForCausalLM): config_class = Config\n"
    )
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    config = json.loads(Path("model/config.json").read_text())
    Path("model/config.json").write_text(
        json.dumps(config | {"model_type": "own", "auto_map": classes})
    )
    with pytest.raises(ModelError, match="custom code"):
        earcore.probe(kb, "hf:model")
    assert not Path("ran").exists()
    assert not earcore.probe(kb, "hf:model", trust_remote_code=True).missing
    assert Path("ran").exists()
