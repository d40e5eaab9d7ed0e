"""What the exact regressions estimate, and what it takes for that to be an effect."""

from neyman.estimation import Estimand

_CONFOUNDING = "The controls and fixed effects, as they are entered, capture all that confounds the treatment."
LEAST_SQUARES = Estimand("least-squares coefficient", _CONFOUNDING)
POISSON = Estimand(
    "log ratio of means",
    f"{_CONFOUNDING} Each multiplies the outcome's mean by a factor of its own.",
    "effect of {effect} on the logarithm of the mean of {outcome}",
)
_EXCLUSION = (
    "Given the controls and fixed effects, as they are entered, the instruments are as good as random, and move the "
    "outcome only through the treatment."
)
INSTRUMENTED = {
    "two_stage": Estimand("two-stage least-squares coefficient", _EXCLUSION),
    "liml": Estimand("LIML coefficient", f"{_EXCLUSION} The effect is the same for all rows."),
    "jackknife": Estimand("jackknife IV coefficient", _EXCLUSION),
}
