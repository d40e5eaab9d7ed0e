"""Nearest neighbours, which cannot tell the columns that matter from noise (Wager and Athey 2018, section 5)."""

from functools import partial

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.estimation import Estimand, Estimation
from neyman.options.analysis import AnalysisOptions
from neyman.sample import Sample, matrix
from neyman.studies.baselines import declared


def nearest_neighbours(sample: Sample, options: AnalysisOptions, k: int) -> Estimation:
    """The mean outcome of the k nearest treated rows less that of the k nearest untreated ones."""
    from scipy.spatial import KDTree

    treatment, x = sample.treatments[0], matrix(sample.controls, sample.n)
    arms = [treatment.values == 1, treatment.values == 0]
    if not treatment.binary or min(map(np.sum, arms)) < k or any(column.levels for column in sample.controls):
        raise InputError(f"Nearest neighbours need numeric controls, and two arms of at least {k} rows.")
    scale = np.where(x.std(axis=0) > 0, x.std(axis=0), 1.0)

    def predict(frame: pd.DataFrame) -> pd.DataFrame:
        new = frame[[column.name for column in sample.controls]].to_numpy() / scale
        treated, untreated = (sample.outcome.values[arm][KDTree(x[arm] / scale).query(new, k)[1]] for arm in arms)
        variance = (treated.var(axis=1, ddof=1) + untreated.var(axis=1, ddof=1)) / k
        return pd.DataFrame({"cate": (treated - untreated).mean(axis=1), "se": np.sqrt(variance)}, index=frame.index)

    return Estimation(Estimand("conditional average treatment effect"), [], predictor=predict)


BASELINES = declared(AnalysisOptions, {f"neighbours_{k}": partial(nearest_neighbours, k=k) for k in (10, 100)})
