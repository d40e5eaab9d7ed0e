"""Rows of one arm that lie where the other arm has none, so that any estimate for them is an extrapolation."""
