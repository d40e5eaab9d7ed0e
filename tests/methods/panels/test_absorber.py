import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neyman.methods.panels.absorber import Absorber
from neyman.sample import Column, Slopes


def by_dummies(effects, weights, y):
    blocks = [np.ones((len(y), 1))]
    for effect in effects:
        dummies = effect.values[:, None] == np.unique(effect.values)
        blocks.append(dummies * effect.along[:, None] if isinstance(effect, Slopes) else dummies)
    x, root = np.hstack(blocks), np.sqrt(weights)
    return y - x @ np.linalg.lstsq(x * root[:, None], y * root, rcond=1e-10)[0]


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10_000),
    groups=st.lists(
        st.tuples(st.sampled_from([1, 3, 20, 70]), st.sampled_from(["level", "slope", "both"])), max_size=3
    ),
    weighted=st.booleans(),
)
def test_the_residuals_are_those_of_a_regression_on_dummies(seed, groups, weighted):
    rng, n, effects = np.random.default_rng(seed), 300, []
    for number, (count, kind) in enumerate(groups):
        codes = rng.integers(count, size=n).astype(float)
        if kind != "slope":
            effects.append(Column(f"g{number}", codes))
        if kind != "level":
            effects.append(Slopes(f"s{number}", codes, along=rng.integers(5, size=n) - 1.0, grouping=f"g{number}"))
    weights, y = np.exp(weighted * rng.normal(size=n)), rng.normal(size=n)
    found = Absorber.of(effects, n, weights if weighted else None)(y)
    assert found == pytest.approx(by_dummies(effects, weights, y), abs=1e-6)


@pytest.fixture(scope="module")
def chain():
    """Firms in a line, each linked to the next by one worker, and broken in the middle."""
    worker, year = np.repeat(np.arange(600), 4), np.tile(np.arange(4), 600)
    firm = worker // 3 + ((worker % 3 == 0) & (year > 1) & (worker != 300))
    return [Column("worker", 1.0 * worker), Column("year", 1.0 * year), Column("firm", 1.0 * firm)]


def test_weakly_linked_effects_are_absorbed_exactly(chain):
    rng = np.random.default_rng(0)
    weights, y = rng.uniform(0.2, 5, 2400), chain[2].values + rng.normal(size=2400)
    assert Absorber.of(chain, 2400, weights)(y) == pytest.approx(by_dummies(chain, weights, y), abs=1e-7)


def test_a_column_that_the_effects_determine_vanishes(chain):
    y = np.sin(chain[0].values) + np.sqrt(chain[2].values) + chain[1].values
    assert np.abs(Absorber.of(chain, 2400, None)(y)).max() < 1e-9


def test_threads_change_no_bit():
    rng, n = np.random.default_rng(0), 30_000
    worker = np.arange(n) // 5
    effects = [Column("worker", 1.0 * worker), Column("firm", 1.0 * (worker // 20 + (rng.random(n) < 0.01)))]
    columns = list(rng.normal(size=(4, n)))
    assert np.array_equal(*(Absorber.of(effects, n, None).each(columns, threads) for threads in (1, 3)))
