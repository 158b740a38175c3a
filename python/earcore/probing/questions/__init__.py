"""What is asked about the facts: comparisons, sums, differences and orders."""
