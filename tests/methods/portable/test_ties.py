import numpy as np

from neyman.methods.portable.ties import ascending, descending, first_largest


def test_the_first_of_the_equal_largest_wins():
    assert first_largest(np.array([0.1, 0.3, 0.1 + 0.2])) == 1
    assert first_largest(np.array([0.1, 0.3, 0.3 + 1e-7])) == 2
    assert first_largest(np.array([-1.0, 0.0, 1e-17]), scale=1.0) == 1
    assert first_largest(np.full(2, -np.inf)) == 0


def test_equal_values_keep_their_order_in_any_units():
    for unit in (1e-30, 1.0, 1e30):
        values = unit * np.array([0.1 + 0.2, np.inf, 0.3, 0.2, 0.1 + 0.2, 0.3 + 1e-7, np.inf])
        assert ascending(values).tolist() == [3, 0, 2, 4, 5, 1, 6]
        assert descending(values).tolist() == [1, 6, 5, 0, 2, 4, 3]


def test_what_rounding_leaves_of_zero_is_zero():
    assert descending(np.array([1e-18, 3e-17, 1.0, 0.0])).tolist() == [2, 0, 1, 3]


def test_no_values_have_no_order():
    assert not len(descending(np.empty(0)))
