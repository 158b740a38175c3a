"""The first paper: asking a model the facts of a knowledge base, and comparisons of them."""
