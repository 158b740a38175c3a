"""Batches of token sequences with little padding."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TypeVar

import psutil
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

# Padding of this many tokens costs about what one more forward pass does.
_MOST_PADDING = 48
CPU_TOKENS, GPU_TOKENS, _FEWEST_TOKENS = 1024, 8192, 16

Item = TypeVar("Item")
Result = TypeVar("Result")
# Results as they become ready, each with its item's position.
Batches = Iterator[list[tuple[int, Result]]]


def by_length(lengths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """The positions of sequences of like length, at most `tokens` to a batch when padded."""
    batch: list[int] = []
    real = 0
    for i in sorted(range(len(lengths)), key=lengths.__getitem__):
        padded = (len(batch) + 1) * lengths[i]
        if batch and (padded > tokens or padded - real - lengths[i] > _MOST_PADDING + tokens // 50):
            yield batch
            batch, real = [], 0
        batch.append(i)
        real += lengths[i]
    if batch:
        yield batch


def padded(
    sequences: Sequence[Sequence[int]], pad: int, device: torch.device
) -> tuple[torch.Tensor, torch.Tensor]:
    """The sequences padded on the right, and which places hold a real token."""
    longest = max(map(len, sequences))
    ids = torch.tensor([[*ids, *[pad] * (longest - len(ids))] for ids in sequences], device=device)
    lengths = torch.tensor([len(ids) for ids in sequences], device=device)
    return ids, torch.arange(longest, device=device) < lengths[:, None]


def attending_to_any_shape() -> AbstractContextManager[object]:
    """Without cuDNN, which plans anew for each shape of batch, and takes longer than the pass."""
    kernels = SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH
    return sdpa_kernel([*kernels, SDPBackend.OVERRIDEABLE])


def free_bytes(device: torch.device) -> int:
    if device.type != "cuda":
        return psutil.virtual_memory().available
    unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + unused


def within_memory(
    run: Callable[[list[Item], int], Batches[Result]],
    items: Sequence[Item],
    device: torch.device,
    free: Callable[[], None] = lambda: None,
) -> Batches[Result]:
    """`run` with a budget of tokens a batch, which is halved whenever memory runs out."""
    tokens = CPU_TOKENS if device.type == "cpu" else GPU_TOKENS
    remaining = dict.fromkeys(range(len(items)))
    while positions := list(remaining):
        try:
            with attending_to_any_shape():
                for batch in filter(None, run([items[i] for i in positions], tokens)):
                    for i, _ in batch:
                        del remaining[positions[i]]
                    yield [(positions[i], result) for i, result in batch]
        except (RuntimeError, MemoryError) as error:
            is_memory = isinstance(error, MemoryError) or re.search(
                "out of memory|allocate", str(error)
            )
            if not is_memory or tokens <= _FEWEST_TOKENS:
                raise
            tokens //= 2
            free()
