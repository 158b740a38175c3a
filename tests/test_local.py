"""Local models: tiny random ones against a plain forward pass, and a real one."""

import math

import pytest
import torch
import transformers
from conftest import CHAT_MODEL
from tiny import saved, tiny, tokenizer_of

import earcore
from earcore.errors import InputError, ModelError
from earcore.local import passes
from earcore.local.options import OptionScorer

PROMPTS = [
    f"A typical {subject} has a number of {element} that is{tail}"
    for subject in ("cat", "lesser kudu with a long name")
    for element in ("legs", "legs and arms", "wheels")
    for tail in ("", " said to be")
] + ["A"]
SPELLINGS = [[" less", " Smaller"], [" 1"], [" 10", " twenty-one"]]


@pytest.fixture(scope="module")
def tokenizer():
    return tokenizer_of(CHAT_MODEL)


@torch.inference_mode()
def plain(model, tokenizer, prompt, spellings):
    def logprob(text):
        start, ids = len(tokenizer.encode(prompt)), torch.tensor(tokenizer.encode(prompt + text))
        steps = model(ids[None]).logits[0, start - 1 : -1].log_softmax(-1)
        return steps.gather(1, ids[start:, None]).sum()

    return [torch.stack(list(map(logprob, texts))).logsumexp(0).item() for texts in spellings]


def scores(model, tokenizer, prompts, spellings=SPELLINGS, with_end=False):
    scorer = OptionScorer(model, tokenizer, spellings, with_end=with_end, add_special_tokens=True)
    return [logprobs for _, logprobs in sorted(scorer.score(prompts))]


@pytest.mark.parametrize(
    ("kind", "settings"),
    [("llama", {}), ("qwen3", {}), ("gpt2", {}), ("gemma2", {"sliding_window": 8}), ("bloom", {})],
)
def test_scores_equal_a_plain_pass(tokenizer, monkeypatch, kind, settings):
    monkeypatch.setattr(passes, "CPU_TOKENS", 24)
    model = tiny(kind, tokenizer, **settings)
    for prompt, ours in zip(PROMPTS, scores(model, tokenizer, PROMPTS), strict=True):
        assert ours == pytest.approx(plain(model, tokenizer, prompt, SPELLINGS), abs=1e-4)


def test_each_shared_prefix_is_computed_once(tokenizer, monkeypatch):
    monkeypatch.setattr(passes, "CPU_TOKENS", 24)
    model, computed = tiny("llama", tokenizer), []
    model.get_input_embeddings().register_forward_hook(
        lambda _, ids, __: computed.append(ids[0].numel())
    )
    scores(model, tokenizer, PROMPTS, [[" less"], [" more"]])
    encoded = [tuple(tokenizer.encode(prompt)) for prompt in PROMPTS]
    assert sum(computed) == len({ids[: i + 1] for ids in encoded for i in range(len(ids))})


def test_either_side_may_hold_the_space(tokenizer):
    model = tiny("llama", tokenizer)
    expected = pytest.approx(scores(model, tokenizer, ["It is"], [[" less"], [" 2"]])[0], abs=1e-4)
    assert scores(model, tokenizer, ["It is "], [["less"], ["2"]])[0] == expected


def test_a_prompt_beyond_the_window_is_an_error(tokenizer):
    with pytest.raises(ModelError, match="reads only 8"):
        scores(tiny("gpt2", tokenizer, n_positions=8), tokenizer, PROMPTS)


def test_ten_can_beat_one(tokenizer):
    model = transformers.AutoModelForCausalLM.from_pretrained(CHAT_MODEL, dtype="float32")
    ((one, ten),) = scores(model, tokenizer, ["5, 6, 7, 8, 9,"], [[" 1"], [" 10"]], with_end=True)
    assert ten > math.log(0.5) > one + 2


def test_a_real_model_is_probed():
    run = earcore.probe({"cat": {"legs": 4}, "bicycle": {"wheels": 2}}, f"hf:{CHAT_MODEL}")
    assert len(run.manifest["model"]["revision"]) == 40
    assert run.facts["logprobs"].list.len().to_list() == [11] * 4
    for probes in (run.facts, run.quads):
        assert (probes["status"] == "ok").all()
        assert probes["coverage"].is_between(0.05, 1).all()


def test_a_special_token_in_a_name_is_refused(kb, tokenizer):
    saved(tiny("llama", tokenizer), tokenizer)
    with pytest.raises(InputError, match="<reponame>"):
        earcore.probe(kb | {"a <reponame>": {}}, "hf:model")


def test_pickled_weights_are_never_loaded(kb, tmp_path, tokenizer):
    model = tiny("llama", tokenizer)
    model.config.save_pretrained(tmp_path / "model")
    tokenizer.save_pretrained(tmp_path / "model")
    torch.save(model.state_dict(), tmp_path / "model/pytorch_model.bin")
    with pytest.raises(ModelError, match="safetensors"):
        earcore.probe(kb, "hf:model")
