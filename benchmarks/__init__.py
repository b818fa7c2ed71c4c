"""Measurements of speed. `scripts/benchmark` and `scripts/soak` run them."""
