"""The evidence that stands beside a cross-fitted estimate. It holds aggregates, apart from the per-row tables."""
