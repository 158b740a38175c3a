"""Batches of token sequences with little padding."""

from collections.abc import Iterator, Sequence

import torch

# Padding of this many tokens costs about what one more forward pass does.
_MOST_PADDING = 48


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
