"""The space of quads: whole, in parts, sampled or written to a file."""
