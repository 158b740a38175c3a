"""From answers to metrics."""
