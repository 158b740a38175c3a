"""Torch code. It takes lists and tensors, and imports neither Polars nor the Rust core."""
