"""The kinds of number that a fact can hold. A new one gets a line in `kinds.KINDS`."""
