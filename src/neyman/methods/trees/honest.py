"""Honest trees: each splits on some rows, and fills its leaves from others (Athey and Imbens 2016).

A tree is read at three levels: its leaves, and two coarser partitions that its larger nodes give. A node at one of
these is a cell, and keeps the means that a local regression of y on d needs.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neyman.methods.portable.compiled import helper, kernel
from neyman.methods.portable.grid import coarse, coarse_ratios
from neyman.methods.trees.bins import Bins
from neyman.methods.trees.growing import Sapling, grow, sapling_for
from neyman.methods.trees.labels import ARM, EFFECT_VARIANCE, MEANS, OUTCOME, SLOPES, TREATMENT, WEIGHT, Records
from neyman.methods.trees.training import Growth, Training, half_sample, sides
from neyman.methods.trees.trend import Terms, fit_trend
from neyman.methods.trees.workspace import Indices, Rules, Scratch, Singles, scratch_for
from neyman.sample import Mask, Rows, Vector

LEVELS = 3
MOMENTS = 8
W, WD, WY, WDY, WDD, WDG, WDDG, PADDING = range(MOMENTS)
"""A cell's means of w, wd, wy and so on, with g the trend. A zero fills the eighth lane."""
BALANCE = 0.03


class Trees(NamedTuple):
    roots: Indices
    child: Indices
    column: Indices
    cut: Bins
    cells: Singles
    above: Indices
    """For each cell, the one that holds it at the next level."""


@dataclass(frozen=True, eq=False)
class Group:
    """The trees of one half-sample, and what else it estimated."""

    trees: Trees
    coefficients: Vector
    """Of the trend, and last, the constant effect."""
    drawn: NDArray[np.uint8]
    """A bit for each unit, set if it is in the half-sample."""

    def drew(self, units: Rows) -> Mask:
        return np.asarray((self.drawn[units >> 3] >> (units & 7)) & 1, dtype=bool)


@dataclass(frozen=True, eq=False)
class Nursery:
    """All that the groups of one forest share."""

    training: Training
    growth: Growth
    terms: Terms
    target: Vector | None = None
    """Split to predict this, instead of on the effect."""

    @cached_property
    def records(self) -> Records:
        training = self.training
        return np.column_stack([training.y, training.d, training.w, training.arm]).astype(np.float32)

    @cached_property
    def splitting(self) -> Records:
        """What the splits are chosen on. One changed digit could change a tree, so these are coarse."""
        training = self.training
        y, arm = training.y, training.arm
        if self.target is not None:
            y, arm = self.target, np.zeros_like(arm)
        elif self.rules.criterion == MEANS:
            y = arm.astype(np.float64)
        return np.column_stack([coarse(y), coarse(training.d), coarse_ratios(training.w), arm]).astype(np.float32)

    @cached_property
    def values(self) -> Singles:
        return np.ascontiguousarray(self.terms.at(self.training.bins), dtype=np.float32)

    @cached_property
    def rules(self) -> Rules:
        kind, least = self.growth.kind, self.growth.min_leaf
        tried = self.growth.tried(self.training.bins.shape[1])
        if self.target is not None:
            return Rules(MEANS, tried, (least, 0), (0, 0, least))
        if kind == "propensity":
            return Rules(MEANS, tried, (least, least))
        if kind == "double_sample":
            return Rules(EFFECT_VARIANCE, tried, (least, least), (least, least, 0))
        return Rules(SLOPES, tried, (least, least), (0, 0, 1), BALANCE)

    def group(self, number: int) -> Group:
        """It depends on its number alone, and so on no batching."""
        training, drawn = self.training, half_sample(self.training, self.growth, number)
        rows = np.flatnonzero(drawn[training.units])
        values = self.values[rows]
        coefficients, flat = fit_trend(values, training.y[rows], training.d[rows], training.w[rows], self.terms.hurdles)
        trend = (values @ coefficients).astype(np.float32)
        trees = self.trees(rows, sides(training.units[rows], self.growth, number), trend, number)
        return Group(trees, np.append(coefficients, flat), np.packbits(drawn, bitorder="little"))

    def trees(self, rows: Rows, first: Mask, trend: Singles, number: int) -> Trees:
        """Two trees on `rows` for each row of `first`, which marks those that the first of the two splits on."""
        bins, records, rules = self.training.bins[rows], self.records[rows], self.rules
        tree, count = sapling_for(len(rows), rules), 2 * len(first)
        room = count * len(tree.spans)
        roots, child, column, above = (np.empty(size, np.uint32) for size in (count, room, room, LEVELS * room))
        trees = Trees(roots, child, column, np.empty(room, np.int8), np.empty((len(above), MOMENTS), np.float32), above)
        seed = np.random.SeedSequence([self.growth.seed, self.growth.stream, number]).generate_state(1)[0]
        scratch = scratch_for(len(rows), bins.shape[1], rules, int(seed))
        filling = Filling(records, trend, self._sizes(len(rows) / 2), self.growth.by_arm, self.growth.same_rows)
        nodes, cells = _grow_pairs(bins, self.splitting[rows], first, rules, scratch, tree, filling, trees)
        used = [*(part[:nodes] for part in trees[1:4]), trees.cells[:cells], trees.above[:cells]]
        return Trees._make([trees.roots, *(part.copy() for part in used)])

    def _sizes(self, rows: float) -> tuple[float, float, float]:
        """A level's cells have fewer splitting rows than this. They step evenly, in logs, from leaf to root."""
        leaf = 1.5 * self.growth.min_leaf / max(0.5 - abs(self.training.arm.mean() - 0.5), 1e-9)
        return 0.0, float(leaf ** (2 / 3) * rows ** (1 / 3)), float(leaf ** (1 / 3) * rows ** (2 / 3))


class Filling(NamedTuple):
    """How cells are filled."""

    records: Records
    trend: Singles
    sizes: tuple[float, float, float]
    by_arm: bool
    same_rows: bool


@kernel
def _grow_pairs(
    bins: Bins,
    records: Records,
    first: Mask,
    rules: Rules,
    scratch: Scratch,
    tree: Sapling,
    filling: Filling,
    out: Trees,
) -> tuple[int, int]:
    """Returns the numbers of nodes and of cells."""
    count = len(bins)
    rows, others = np.empty(count + 1, np.uint32), np.empty(count + 1, np.uint32)
    level, cell = np.empty(len(tree.spans), np.uint32), np.empty(len(tree.spans), np.uint32)
    nodes = cells = 0
    for number in range(len(out.roots)):
        splitting = held = 0
        for row in range(count):
            rows[splitting] = others[held] = row
            splits = first[number // 2, row] != number % 2
            splitting, held = splitting + splits, held + (not splits)
        if filling.same_rows:
            held = splitting
            for i in range(held):
                others[i] = rows[i]
        out.roots[number], level[0], cell[0] = nodes, LEVELS, 0
        grown = grow(bins, records, rows[:splitting], others[:held], rules, scratch, tree)
        for node in range(grown):
            child, span = tree.nodes.child[node], tree.spans[node]
            while level[node] and (not child or span[1] - span[0] < filling.sizes[level[node] - 1]):
                _fill(out.cells[cells], others[span[2] : span[3]], filling)
                out.above[cells], cell[node] = cell[node], cells
                level[node] -= 1
                cells += 1
            if child:
                level[child] = level[child + 1] = level[node]
                cell[child] = cell[child + 1] = cell[node]
            out.child[nodes + node] = nodes + child if child else 0
            out.column[nodes + node] = tree.nodes.column[node] if child else cell[node]
            out.cut[nodes + node] = tree.nodes.cut[node]
        nodes += grown
    return nodes, cells


@helper
def _fill(cell: Singles, rows: Indices, filling: Filling) -> None:
    """Sums are divided by the count, not by the weight, whose noise would bias a small cell."""
    records, share = filling.records, 1 / max(len(rows), 1)
    untreated = treated = share
    if filling.by_arm:
        untreated = treated = 0.0
        for row in rows:
            untreated += records[row, WEIGHT] * (1 - records[row, ARM])
            treated += records[row, WEIGHT] * records[row, ARM]
        untreated, treated = (0.5 / untreated, 0.5 / treated) if untreated * treated else (0.0, 0.0)
    w = wd = wy = wdy = wdd = wdg = wddg = 0.0
    for row in rows:
        weight = records[row, WEIGHT] * (untreated + (treated - untreated) * records[row, ARM])
        y, d, g = records[row, OUTCOME], records[row, TREATMENT], filling.trend[row]
        w, wd, wy, wdy = w + weight, wd + weight * d, wy + weight * y, wdy + weight * d * y
        wdd, wdg, wddg = wdd + weight * d * d, wdg + weight * d * g, wddg + weight * d * d * g
    cell[W], cell[WD], cell[WY], cell[WDY] = w, wd, wy, wdy
    cell[WDD], cell[WDG], cell[WDDG], cell[PADDING] = wdd, wdg, wddg, 0
