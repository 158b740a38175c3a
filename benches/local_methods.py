"""Generation beside lm-eval; masked and encoder-decoder scoring beside the pipeline and minicons.

Transformers 5 has no pipeline for encoder-decoder models. minicons gets three spellings, and
earcore scores all sixteen.
"""

import logging

import transformers
from devices import DEVICE, sized
from harness import finish, race, require, target
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
from local_scoring import NAME, consecutive, ours
from minicons import scorer

import earcore

WORDS = ("less", "same", "more")
NEW_TOKENS = 16


def opened(name, prompts, **settings):
    model = earcore.load_model(f"hf:{name}", dtype="float32", device=DEVICE, **settings)
    ours(model, prompts[:1])
    return model


def in_batches(work, items, size):
    return [work(items[at : at + size]) for at in range(0, len(items), size)]


def generation():
    prompts = consecutive("1shot-b", sized(32, 1024))
    model = opened(NAME, prompts, generate=True, max_tokens=NEW_TOKENS)
    peer, texts = HFLM(NAME, dtype="float32", device=DEVICE), {}

    sizes = sized((16, 32), (128, 512))

    def theirs(size):
        peer.batch_size_per_gpu, options = size, {"until": [], "max_gen_toks": NEW_TOKENS}
        requests = [
            Instance("generate_until", {}, (text, options), 0)
            for text in model.asker.render(prompts)
        ]
        texts[size] = peer.generate_until(requests, disable_tqdm=True)

    contestants = {"earcore": lambda: texts.update(ours=[r.text for r in ours(model, prompts)])}
    contestants |= {f"lm-eval, batches of {n}": lambda n=n: theirs(n) for n in sizes}
    target(race("generate, 1shot-b", len(prompts), contestants, rounds=2, streak=1), 2)
    require("the same replies", texts["ours"] == texts[sizes[-1]])


def masked(name="google-bert/bert-base-uncased"):
    sentences = consecutive("0shot-a", sized(96, 4000), "sentence")
    model, minicons = opened(name, sentences), scorer.MaskedLMScorer(name, DEVICE)
    pipeline = transformers.pipeline("fill-mask", name, device=DEVICE)
    texts = [text.replace("<mask>", pipeline.tokenizer.mask_token) for text in sentences]
    queries = [(text.replace("<mask>", "fewer"), "fewer") for text in sentences]
    contestants = {"earcore": lambda: ours(model, sentences)}
    for n in sized((8, 32), (128, 512)):
        contestants[f"pipeline, batches of {n}"] = lambda n=n: pipeline(
            texts, targets=list(WORDS), batch_size=n
        )
        contestants[f"minicons, batches of {n}"] = lambda n=n: in_batches(
            minicons.cloze_distribution, queries, n
        )
    target(race("fill the mask", len(sentences), contestants, rounds=2, streak=1), 2)


def encoder_decoder(name="google/flan-t5-small"):
    prompts = consecutive("0shot-a", sized(64, 2000))
    model, minicons = opened(name, prompts), scorer.Seq2SeqScorer(name, DEVICE)
    pairs = [(text, word) for text in model.asker.render(prompts) for word in WORDS]

    def theirs(batch):
        return minicons.conditional_score(*map(list, zip(*batch, strict=True)))

    contestants = {"earcore": lambda: ours(model, prompts)}
    contestants |= {
        f"minicons, batches of {n}": lambda n=n: in_batches(theirs, pairs, n)
        for n in sized((16, 64), (256, 1024))
    }
    target(race("encoder-decoder", len(prompts), contestants, rounds=2, streak=1), 2)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    masked()
    encoder_decoder()
    generation()
    finish()
