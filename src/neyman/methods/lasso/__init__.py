"""Coordinate descent, which every lasso shares, and the lasso as a way to select columns."""
