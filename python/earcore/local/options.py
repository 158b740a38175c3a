"""The log-probability that a causal model gives to each answer option."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from earcore.errors import ModelError
from earcore.local.passes import Passes, Tokens, can_share_prefixes, choose_passes, shared_length

# How many next-token distributions are planned, and their prompts then reported, at a time.
_WINDOW = 512
# Prompts that agree in this many final tokens are taken to tokenise an option alike.
_TAIL = 4
# Stands for "any token that ends the answer" among a node's next tokens.
_END = -1


@dataclass(frozen=True)
class _Plan:
    """Which probabilities make up the options' scores, after prompts that end alike."""

    dropped: int
    """How many of the prompt's last tokens merge with some option, and so belong to the options."""
    nodes: dict[Tokens, list[int]]
    """For each proper prefix of a spelling, the tokens whose probabilities are needed after it."""
    steps: torch.Tensor
    """For each spelling, its places among all nodes' tokens, padded with one place beyond them."""
    spellings_by_option: list[int]


class OptionScorer:
    """Scores prompts against fixed options, each the sum of its spellings.

    A spelling is appended to the prompt as it stands, so it brings its own leading space. With
    `with_end`, it counts only if the answer ends there: `1` gets no share of `10`.
    """

    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        spellings: Sequence[Sequence[str]],
        *,
        with_end: bool,
        add_special_tokens: bool,
    ) -> None:
        self._model, self._tokenizer = model, tokenizer
        self._spellings, self._with_end = spellings, with_end
        self._add_special_tokens = add_special_tokens
        self._plans: dict[tuple[Tokens, str], _Plan] = {}
        self._passes: Passes = choose_passes(model, 0)

    def score(self, prompts: Sequence[str]) -> Iterator[tuple[int, list[float]]]:
        """Yield each prompt's position and its options' log-probabilities, as they are ready."""
        order = sorted(range(len(prompts)), key=prompts.__getitem__)
        start = 0
        while start < len(order):
            nodes = len(self._plan(prompts[order[start]])[1].nodes)
            window = order[start : start + max(1, _WINDOW // nodes)]
            yield from zip(window, self._score([prompts[i] for i in window]), strict=True)
            start += len(window)

    def _encode(self, text: str) -> Tokens:
        ids = self._tokenizer.encode(text, add_special_tokens=False, verbose=False)
        return (*self._opening, *ids)

    @cached_property
    def _opening(self) -> list[int]:
        """What the tokenizer puts before a text. What it puts after would end the prompt."""
        if not self._add_special_tokens:
            return []
        bare = self._tokenizer.encode("a", add_special_tokens=False)
        whole: list[int] = self._tokenizer.encode("a")
        return whole[: whole.index(bare[0])]

    def _plan(self, prompt: str) -> tuple[Tokens, _Plan]:
        """The prompt's tokens up to where the options begin, and how to go on from there."""
        stem = prompt.rstrip(" ")
        tokens = self._encode(stem)
        key = tokens[-_TAIL:], prompt[len(stem) :]
        if key not in self._plans:
            self._plans[key] = self._new_plan(prompt, tokens)
        plan = self._plans[key]
        return tokens[: len(tokens) - plan.dropped], plan

    def _new_plan(self, prompt: str, tokens: Tokens) -> _Plan:
        joined = [{self._encode(prompt + text) for text in texts} for texts in self._spellings]
        whole = [ids for option in joined for ids in sorted(option)]
        kept = min(min(shared_length(tokens, ids), len(ids) - 1) for ids in whole)
        paths = [ids[kept:] + ((_END,) if self._with_end else ()) for ids in whole]
        steps = sorted({(path[:i], path[i]) for path in paths for i in range(len(path))})
        nodes = defaultdict(list)
        for prefix, token in steps:
            nodes[prefix].append(token)
        place, width = {step: i for i, step in enumerate(steps)}, max(map(len, paths))
        places = [
            [place[path[:i], path[i]] if i < len(path) else len(steps) for i in range(width)]
            for path in paths
        ]
        return _Plan(len(tokens) - kept, nodes, torch.tensor(places), [len(o) for o in joined])

    @torch.inference_mode()
    def _score(self, prompts: list[str]) -> list[list[float]]:
        planned = [self._plan(prompt) for prompt in prompts]
        needs = defaultdict(list)
        for row, (context, plan) in enumerate(planned):
            for prefix in plan.nodes:
                needs[context + prefix].append((row, prefix))
        sequences = sorted(needs)
        self._make_room(max(map(len, sequences)))
        found = {}
        for positions, logits in self._passes.logits(sequences):
            for position, logprobs in zip(positions, logits.float().log_softmax(-1), strict=True):
                for row, prefix in needs[sequences[position]]:
                    found[row, prefix] = self._pick(logprobs, planned[row][1].nodes[prefix])
        scores = []
        for row, (_, plan) in enumerate(planned):
            steps = torch.cat([found[row, prefix] for prefix in plan.nodes]).cpu().double()
            spellings = torch.cat([steps, steps.new_zeros(1)])[plan.steps].sum(-1)
            options = spellings.split(plan.spellings_by_option)
            scores.append([option.logsumexp(0).item() for option in options])
        return scores

    def _make_room(self, longest: int) -> None:
        window = getattr(self._model.config.get_text_config(), "max_position_embeddings", None)
        if window and longest > window:
            raise ModelError(f"a prompt takes {longest} tokens, and the model reads only {window}")
        if not can_share_prefixes(self._model, longest):
            self._passes = choose_passes(self._model, longest)

    def _pick(self, logprobs: torch.Tensor, tokens: list[int]) -> torch.Tensor:
        picked = logprobs[tokens]
        if tokens[0] == _END:
            goes_on = self._continues.clone()
            # `1` does not end at the comma of `1,000`, if that is an option too.
            goes_on[tokens[1:]] = True
            picked[0] = logprobs.masked_fill(goes_on, -torch.inf).logsumexp(0)
        return picked

    @cached_property
    def _continues(self) -> torch.Tensor:
        """Which tokens carry on a word or a number."""
        size = self._model.config.get_text_config().vocab_size
        vocabulary = self._tokenizer.get_vocab().items()
        inner = [i for piece, i in vocabulary if i < size and re.match("[A-Za-z0-9-]", piece)]
        continues = torch.zeros(size, dtype=torch.bool, device=self._model.device)
        continues[inner] = True
        return continues
