"""Arithmetic and decisions that come out the same on every processor. `docs/reproducibility.md` says which to use."""
