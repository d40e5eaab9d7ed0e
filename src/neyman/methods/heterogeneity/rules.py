"""Small trees, with each split as a condition on a column. The conditions label the leaves' effects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neyman.evidence.heterogeneity import Branch
from neyman.methods.heterogeneity.groups import round_between
from neyman.methods.trees.bins import LOWEST, Bins, View
from neyman.sample import Column, Mask


@dataclass(frozen=True)
class Fork:
    """Rows whose bin in this view is at most `cut` go left. A side that is None is a leaf."""

    view: int
    cut: int
    left: "Fork | None" = None
    right: "Fork | None" = None


def described(fork: Fork | None, views: Sequence[View], bins: Bins, columns: Sequence[Column]) -> Branch:
    def branch(fork: Fork | None, conditions: tuple[str, ...], rows: Mask) -> Branch:
        if fork is None:
            return Branch(conditions, rows, ())
        view, left = views[fork.view], bins[:, fork.view] <= fork.cut
        yes, no = _conditions(view, fork.cut, columns[view.source])
        children = (
            branch(fork.left, (*conditions, yes), rows & left),
            branch(fork.right, (*conditions, no), rows & ~left),
        )
        return Branch(conditions, rows, children)

    return branch(fork, (), np.ones(len(bins), dtype=bool))


def _conditions(view: View, cut: int, column: Column) -> tuple[str, str]:
    name, edge = column.name, cut - LOWEST - 1
    if view.level is not None:
        level = column.levels[view.level]
        return f"{name} ≠ {level}", f"{name} = {level}"
    if not 0 <= edge < len(view.edges):
        states = (f"{name} is missing", f"{name} is known")
        return states if edge < 0 else states[::-1]
    if column.binary:
        return f"{name} = 0", f"{name} = 1"
    values = column.values
    limit = round_between(values[values <= view.edges[edge]].max(), values[values > view.edges[edge]].min())
    low, high = (" or missing" if view.missing == side else "" for side in ("lowest", "highest"))
    return f"{name} ≤ {limit:.12g}{low}", f"{name} > {limit:.12g}{high}"
