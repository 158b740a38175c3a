"""The space of quads: whole, in shards or sampled."""
