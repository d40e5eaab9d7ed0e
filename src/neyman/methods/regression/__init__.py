"""Exact regressions: least squares, instrumental variables and Poisson, with any fixed effects."""
