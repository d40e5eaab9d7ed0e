"""Intervals for a model that the data chose: the lasso's coefficients, or a curve whose degree Cp selects."""

import numpy as np

from neyman.errors import InputError
from neyman.estimation import Effect, Estimation, Index
from neyman.evidence.selection import CoefficientIntervals, CpPath
from neyman.method import NUMBER, Feature, Method, Roles
from neyman.methods.selection.coefficients.kinds import EVERY_KIND, IDENTICAL_ERRORS, obstacles
from neyman.methods.selection.coefficients.selected_model import selected_model
from neyman.methods.selection.polynomial import polynomials
from neyman.options.lasso import CpOptions, PostSelectionOptions
from neyman.report import estimands
from neyman.report.sections.selection import OBSTACLES
from neyman.sample import Sample
from neyman.tasks.coefficients import find_intervals, select_model
from neyman.tasks.lasso import prepare
from neyman.tasks.step import Step, gather

NO_EFFECT = "For an effect, use `method: double_selection`."
select_degree = Step("select degree", polynomials)


def selected_coefficients(sample: Sample, options: PostSelectionOptions) -> Estimation:
    """Coefficients with intervals that allow for the lasso having chosen the model."""
    setting = prepare(sample, options)
    left_out = obstacles(setting, options)
    if options.intervals and left_out:
        refused = (f"intervals: `{kind}` {OBSTACLES[why]}.\n" for kind, why in left_out.items())
        raise InputError(f"{''.join(refused)}`split` and `debiased` have no such limit.")
    kinds = [kind for kind in options.intervals or EVERY_KIND if kind not in left_out]
    model = select_model(setting, options)
    found = gather(find_intervals.later(f"{kind} intervals", kind, setting, model, options) for kind in kinds)
    intervals = CoefficientIntervals(dict(zip(kinds, found, strict=True)), left_out, kinds[0] in IDENTICAL_ERRORS)
    evidence = [intervals, selected_model(*model, exact="exact" in kinds)]
    return Estimation(estimands.coefficients(kinds[0]), found[0], evidence)


def selected_curve(sample: Sample, options: CpOptions) -> Estimation:
    """A polynomial whose degree Cp selects. Its intervals come from bootstrapping the selection too."""
    (control,), points = sample.controls, options.at
    fits = select_degree(
        control.values, sample.outcome.values, sample.w, options.degree, np.array(points), options.sigma
    )
    index = [Index(f"{control.name} = {point:.10g}", dose=point) for point in points]
    values = fits.values[fits.degree - 1].tolist()
    effects = [Effect(at.name, value, index=at) for at, value in zip(index, values, strict=True)]
    outside = sum(not control.values.min() <= point <= control.values.max() for point in points)
    path = CpPath(control.name, fits.cp.tolist(), fits.degree, fits.sigma, outside)
    return Estimation(estimands.SELECTED_CURVE, effects, [path], choices=[f"degree {fits.degree}"])


POST_SELECTION = Method(
    name="post_selection",
    options=PostSelectionOptions,
    roles=Roles(treatment=None),
    supports={Feature.CLUSTERS, Feature.WEIGHTS, Feature.FIXED_EFFECTS},
    body=selected_coefficients,
    instead={
        "treatment": NO_EFFECT,
        "resamples": "A selected coefficient does not exist in every resample. Use `intervals`.",
    },
)
CP_SELECTION = Method(
    name="cp_selection",
    options=CpOptions,
    roles=Roles(treatment=None, controls=NUMBER),
    supports={Feature.CLUSTERS, Feature.WEIGHTS, Feature.RESAMPLES},
    body=selected_curve,
    instead={"treatment": NO_EFFECT},
    default_resamples=4_000,
)
