"""Each fast path against a plain unbatched one, on tiny random models."""

from itertools import chain

import pytest
import torch
from conftest import CHAT_MODEL
from tiny import tiny, tokenizer_of

from earcore.core.errors import ModelError
from earcore.models.local.batching import within_memory
from earcore.models.local.encoder_decoder import ReplyScorer
from earcore.models.local.generation import Generator
from earcore.models.local.masks import MaskFiller, MaskScorer
from earcore.models.local.options import OptionScorer
from earcore.models.local.packing import pack_linear_layers
from earcore.models.local.passes import can_share_prefixes
from earcore.models.local.sentences import SentenceScorer
from earcore.models.spellings import fill

pytestmark = pytest.mark.slow

PROMPTS = [
    f"A typical {subject} has a number of {element} that is{tail}"
    for subject in ("cat", "lesser kudu with a long name")
    for element in ("legs", "legs and arms", "wheels")
    for tail in ("", " said to be")
] + ["A"]
SENTENCES = [f"{prompt} <mask> to/than ours." for prompt in PROMPTS[::3]] + ["<mask> legs."]
SPELLINGS = [["less", "Smallish"], ["same", "1"], ["10", "twenty-one"]]
SPACED = [[f" {text}" for text in option] for option in SPELLINGS]
CAUSAL = {
    "llama": ({}, True),
    "qwen3": ({}, True),
    "gpt2": ({}, True),
    "gemma2": ({"sliding_window": 8}, False),
    "bloom": ({}, False),
    "mamba": ({}, False),
}
SEQ2SEQ = {
    "t5": {"d_ff": 32, "num_decoder_layers": 2, "decoder_start_token_id": 0},
    "bart": {"decoder_layers": 2, "decoder_attention_heads": 2, "forced_eos_token_id": None},
}


@pytest.fixture
def tokenizer():
    return tokenizer_of(CHAT_MODEL)


@pytest.fixture(params=CAUSAL)
def causal(request, tokenizer):
    settings, shares_prefixes = CAUSAL[request.param]
    model = tiny(request.param, tokenizer, **settings)
    assert can_share_prefixes(model, 30) == shares_prefixes
    return model


def in_order(results):
    return [result for _, result in sorted(chain(*results))]


def assert_scores(results, texts, logprob, spellings=SPELLINGS, normalise=False):
    with torch.inference_mode():
        for text, ours in zip(texts, in_order(results), strict=True):
            each = [
                torch.stack([logprob(text, s) for s in option]).logsumexp(0) for option in spellings
            ]
            expected = torch.stack(each).log_softmax(0) if normalise else torch.stack(each)
            assert ours == pytest.approx(expected.tolist(), abs=1e-4)


def continuation(model, ids, start):
    ids = torch.tensor(ids)
    steps = model(ids[None], use_cache=False).logits[0, start - 1 : -1].double().log_softmax(-1)
    return steps.gather(1, ids[start:, None]).sum()


def options(model, tokenizer, prompts, spellings=SPACED):
    scorer = OptionScorer(model, tokenizer, spellings, with_end=False, opening=(), batch_tokens=72)
    return list(scorer.run(prompts))


def test_options(causal, tokenizer):
    def logprob(prompt, text):
        return continuation(causal, tokenizer.encode(prompt + text), len(tokenizer.encode(prompt)))

    assert_scores(options(causal, tokenizer, PROMPTS), PROMPTS, logprob, SPACED)


def test_whole_sentences(causal, tokenizer):
    def logprob(sentence, text):
        ids = [tokenizer.bos_token_id, *tokenizer.encode(fill(sentence, text))]
        return continuation(causal, ids, 1)

    results = SentenceScorer(causal, tokenizer, SPELLINGS, fill, 72).run(SENTENCES)
    assert_scores(results, SENTENCES, logprob, normalise=True)


def assert_greedy(model, tokenizer):
    def plain(prompt):
        inputs = tokenizer(prompt, return_tensors="pt")
        given = 1 if model.config.is_encoder_decoder else inputs["input_ids"].shape[1]
        return model.generate(**inputs, max_new_tokens=5, do_sample=False)[0, given:].tolist()

    expected = [plain(prompt) for prompt in PROMPTS]
    # Some replies must end before others do.
    end = model.generation_config.eos_token_id = expected[0][2]
    generator = Generator(model, tokenizer, max_tokens=5, opening=(), batch_tokens=64)
    assert in_order(generator.run(PROMPTS)) == [ids[: [*ids, end].index(end)] for ids in expected]


def test_generation(causal, tokenizer):
    assert_greedy(causal, tokenizer)


@pytest.mark.parametrize("kind", SEQ2SEQ)
def test_encoder_decoders(kind):
    tokenizer = tokenizer_of("google/flan-t5-small")
    model = tiny(kind, tokenizer, "Seq2SeqLM", **SEQ2SEQ[kind])

    def logprob(prompt, text):
        labels = tokenizer(text, add_special_tokens=False, return_tensors="pt")["input_ids"]
        return -model(**tokenizer(prompt, return_tensors="pt"), labels=labels).loss * labels.numel()

    scorer = ReplyScorer(model, tokenizer, SPELLINGS, with_end=False, batch_tokens=24)
    assert_scores(list(scorer.run(PROMPTS)), PROMPTS, logprob)
    assert_greedy(model, tokenizer)


@pytest.mark.parametrize(
    ("kind", "name"),
    [("bert", "google-bert/bert-base-uncased"), ("roberta", "FacebookAI/roberta-base")],
)
def test_masks_of_several_tokens_are_filled_in_turn(kind, name):
    tokenizer = tokenizer_of(name)
    fast, plain = (tiny(kind, tokenizer, "MaskedLM") for _ in range(2))

    def logprob(sentence, text):
        filled = tokenizer.encode(sentence.replace("<mask>", text))
        masked = tokenizer.encode(sentence.replace("<mask>", tokenizer.mask_token))
        start = masked.index(tokenizer.mask_token_id)
        end, total = start + len(filled) - len(masked) + 1, 0
        for at in range(start, end):
            ids = filled[:at] + [tokenizer.mask_token_id] * (end - at) + filled[end:]
            total += plain(torch.tensor([ids])).logits[0, at].log_softmax(-1)[filled[at]]
        return total

    results = list(MaskScorer(MaskFiller(fast, tokenizer), SPELLINGS, 64).run(SENTENCES))
    assert_scores(results, SENTENCES, logprob)


def test_packed_layers_change_nothing(causal, tokenizer):
    plain = in_order(options(causal, tokenizer, PROMPTS))
    packed = in_order(options(pack_linear_layers(causal), tokenizer, PROMPTS))
    torch.testing.assert_close(packed, plain, atol=1e-4, rtol=0)


def test_each_shared_prefix_is_computed_once(tokenizer):
    model, computed = tiny("llama", tokenizer), []
    model.get_input_embeddings().register_forward_hook(
        lambda _, ids, __: computed.append(ids[0].numel())
    )
    options(model, tokenizer, PROMPTS, [[" less"], [" more"]])
    encoded = [tuple(tokenizer.encode(prompt)) for prompt in PROMPTS]
    assert sum(computed) == len({ids[: i + 1] for ids in encoded for i in range(len(ids))})


def test_either_side_may_hold_the_space(tokenizer):
    model = tiny("llama", tokenizer)
    (expected,) = in_order(options(model, tokenizer, ["It is"], [[" less"], [" 2"]]))
    (found,) = in_order(options(model, tokenizer, ["It is "], [["less"], ["2"]]))
    assert found == pytest.approx(expected, abs=1e-4)


def test_a_prompt_beyond_the_window_is_an_error(tokenizer):
    model = tiny("gpt2", tokenizer, n_positions=8)
    with pytest.raises(ModelError, match="reads only 8"):
        options(model, tokenizer, PROMPTS)
    with pytest.raises(ModelError, match="with 9 tokens of reply"):
        list(Generator(model, tokenizer, max_tokens=9, opening=(), batch_tokens=64).run(["A"]))


def test_batches_shrink_when_memory_runs_out():
    def run(items, tokens):
        yield [(0, (items[0], tokens))]
        if tokens > 256:
            raise torch.OutOfMemoryError("CUDA out of memory")
        yield [(i, (item, tokens)) for i, item in enumerate(items) if i]

    results = in_order(within_memory(run, "abcd", torch.device("cpu")))
    assert results == [("a", 1024), ("b", 512), ("c", 256), ("d", 256)]
