"""The best linear projection of the effect on some columns (Semenova and Chernozhukov 2021)."""

import numpy as np

from neyman.estimation import named
from neyman.evidence.heterogeneity import Projection
from neyman.methods.features import numeric
from neyman.methods.heterogeneity.limits import most_terms, terms_in
from neyman.methods.heterogeneity.scores import Scores
from neyman.methods.inference import Moment, pointwise
from neyman.methods.scores.partially_linear import regression
from neyman.sample import Matrix, Vector, matrix

FEW_TERMS, FEW_CELLS = 25, 5_000_000


def projection(scores: Scores) -> Projection:
    """β minimises Σwa(b/a − xβ)². For `ate` that regresses the scores on x; for `plr`, residual on residual × x.

    Unless columns were named for it, it is on the modifiers, and is left out where those are many.
    """
    sample, n, asked = scores.sample, scores.sample.n, bool(scores.sample.projection)
    columns = sample.projection or sample.effect_modifiers
    if not asked and terms_in(columns) > min(most_terms(sample), FEW_TERMS, FEW_CELLS // n):
        return Projection([], [], asked)
    terms = [term for column in columns for term in numeric(column)]
    x = matrix(terms, n)
    x -= x[:1]  # exact for a constant column
    x -= scores.information @ x / scores.information.sum()
    if not (kept := _independent(x, scores.information)):
        return Projection([], [], asked)
    index = named("intercept", *(terms[j].name for j in kept))
    x = np.column_stack([np.ones(n), x[:, kept]])

    def derive(a: Vector, b: Vector) -> Moment:
        root = np.sqrt(a)
        y = np.divide(b, root, out=np.zeros(n), where=root > 0)
        return regression(index, y, x * root[:, None], scores.sample.w)

    owners = [column for column in columns for _ in numeric(column)]
    left_out = (owner for j, owner in enumerate(owners) if j not in kept)
    names = dict.fromkeys(f"a level of {one.name}" if one.levels else one.name for one in left_out)  # a level is a cell
    return Projection(pointwise(scores.infer(derive), scores.options.level)[1:], list(names), asked)


def _independent(x: Matrix, information: Vector) -> list[int]:
    """The columns that earlier ones do not determine, and whose variation more than a few rows carry."""
    gram = x.T @ (information[:, None] * x)
    own, kept = np.diag(gram).copy(), []
    for j, column in enumerate(x.T):
        if gram[j, j] > 1e-8 * own[j] and np.sum((information * column**2 / own[j]) ** 2) < 1 / 4:
            gram -= np.outer(gram[j] / gram[j, j], gram[j])
            kept.append(j)
    return kept
