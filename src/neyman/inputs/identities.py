"""An outcome or a treatment that is a sum of controls, as profit is revenue less cost. Nothing is left to explain."""

from collections.abc import Iterator, Sequence

import numpy as np

from neyman.sample import Column, Matrix, Rows, Sample, Vector

MOST_CONTROLS, SPARE_ROWS = 500, 30
EXACT = 1e-9
"""The share of the variance that rounding may leave."""


def linear_identity(sample: Sample) -> Iterator[str]:
    """It looks at a few rows first, and at more only if those fit exactly."""
    controls = [column for column in sample.controls if not column.levels]
    if not 2 <= len(controls) <= min(MOST_CONTROLS, sample.n - SPARE_ROWS):
        return
    targets = [("outcome", sample.outcome), *(("treatment", one) for one in sample.treatments if not one.levels[2:])]
    few = _spread_rows(sample.n, len(controls) + SPARE_ROWS)
    for (role, target), slopes in zip(targets, _exact_slopes(controls, [one for _, one in targets], few), strict=True):
        if slopes is not None:
            (slopes,) = _exact_slopes(controls, [target], _spread_rows(sample.n, 20_000))
        names = [] if slopes is None else [f"'{controls[j].name}'" for j in np.flatnonzero(np.abs(slopes) > 1e-3)]
        if len(names) > 1:
            yield (
                f"The {role} '{target.name}' is an exact linear combination of the controls {', '.join(names[:12])}, "
                "so nothing of it is left to study. Remove those that it determines or is made of."
            )


def _spread_rows(n: int, count: int) -> Rows:
    return np.arange(n) if n <= count else np.random.default_rng(0).choice(n, count, replace=False)


def _exact_slopes(controls: Sequence[Column], targets: Sequence[Column], rows: Rows) -> list[Vector | None]:
    """For each target, the standardized slopes if they fit exactly; none at all if too few rows are complete."""
    lines: Matrix = np.array([column.values.take(rows) for column in (*targets, *controls)])
    lines = lines[:, ~np.isnan(lines).any(axis=0)]
    if lines.shape[1] < len(controls) + SPARE_ROWS // 2:
        return [np.empty(0) for _ in targets]
    lines -= lines.mean(axis=1, keepdims=True)
    lines /= np.linalg.norm(lines, axis=1, keepdims=True) + 1e-300
    y, x = lines[: len(targets)], lines[len(targets) :]
    slopes = np.linalg.solve(x @ x.T + 1e-12 * np.eye(len(x)), x @ y.T).T
    left = np.sum((y - slopes @ x) ** 2, axis=1)
    return [found if share < EXACT else None for found, share in zip(slopes, left, strict=True)]
