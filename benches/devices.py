"""The torch benchmarks take a GPU where there is one, with more work and larger batches."""

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def sized(on_cpu, on_gpu):
    return on_cpu if DEVICE == "cpu" else on_gpu


def waited(work):
    """Work that returns only once the GPU has finished it."""
    return lambda: (work(), DEVICE == "cuda" and torch.cuda.synchronize())
