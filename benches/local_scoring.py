"""Option scoring beside lm-eval, with the same model, dtype and prompts.

lm-eval gets its best case: three one-token options, which it scores in one pass a prompt, at its
best batch size. earcore scores all 16 spellings. Both get the same 160 consecutive prompts.
"""

import logging

import torch
from harness import finish, race, require, target
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

import earcore
from earcore.models.hf import open_local
from earcore.models.protocol import Options
from earcore.models.spellings import spell
from earcore.settings import Settings

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPTS = 160
RELATIONS = Options("relation")


def ours(model, prompts):
    scored = model.scorer(RELATIONS).score([model.render(prompt) for prompt in prompts])
    return [logprobs for _, logprobs in sorted(scored)]


def lm_eval(peer, texts, batch_size):
    peer.batch_size_per_gpu = batch_size
    pairs = [(text, f" {word}") for text in texts for word in ("less", "same", "more")]
    requests = [Instance("loglikelihood", {}, pair, i) for i, pair in enumerate(pairs)]
    return peer.loglikelihood(requests, disable_tqdm=True)


@torch.inference_mode()
def unbatched(peer, text):
    def logprob(spelling):
        start = len(peer.tokenizer.encode(text))
        ids = torch.tensor(peer.tokenizer.encode(f"{text} {spelling}"))
        steps = peer.model(ids[None]).logits[0, start - 1 : -1].log_softmax(-1)
        return steps.gather(1, ids[start:, None]).sum()

    return [torch.stack(list(map(logprob, option))).logsumexp(0) for option in spell(RELATIONS)]


def compare(model, peer, prompt, ratio):
    quads = earcore.with_prompts(earcore.expand("starter"), "starter", prompt)
    prompts = quads["prompt"].sort()[2000 : 2000 + PROMPTS].to_list()
    texts = [model.render(prompt) for prompt in prompts]
    contestants = {"earcore": lambda: ours(model, prompts)}
    for size in (4, 16):
        contestants[f"lm-eval, batches of {size}"] = lambda size=size: lm_eval(peer, texts, size)
    scores = torch.tensor(ours(model, prompts))[::53]
    target(race(f"score options, {prompt}", PROMPTS, contestants, rounds=1, streak=1), ratio)
    gap = (scores - torch.tensor([unbatched(peer, text) for text in texts[::53]])).abs().max()
    require(f"{gap:.1e} from an unbatched pass, target 1e-4", gap <= 1e-4)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    model = open_local(NAME, Settings(dtype="float32", device="cpu"))
    peer = HFLM(NAME, dtype="float32", device="cpu")
    compare(model, peer, "0shot-a", 6)
    compare(model, peer, "1shot-b", 10)
    finish()
