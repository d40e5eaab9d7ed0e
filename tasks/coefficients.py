"""The steps of inference on a selected model's coefficients."""

from dataclasses import fields

import numpy as np

from neyman.estimation import Effect
from neyman.methods.lasso.fit import Lasso
from neyman.methods.selection.coefficients.kinds import intervals
from neyman.methods.selection.coefficients.selected_model import Noise, noise, whole_sample_lasso
from neyman.methods.selection.setting import Setting
from neyman.options.lasso import Interval, PostSelectionOptions
from neyman.runtime.cache import Arrays
from neyman.runtime.versions import estimator_code
from neyman.tasks.step import cached, measure, step

FIGURES = tuple(field.name for field in fields(Effect) if field.name not in ("name", "confidence_set", "index"))


@step("lasso")
def select_model(setting: Setting, options: PostSelectionOptions) -> tuple[Lasso, Noise]:
    def compute() -> Arrays:
        found = noise(setting, options)
        lasso = whole_sample_lasso(setting, found.sigma, options)
        fit = {"penalties": lasso.penalties, "coefficients": lasso.coefficients}
        return fit | {"sigma": np.array(found.sigma), "source": np.array(found.source)}

    stored = cached(compute, *_depends_on(setting, options))
    lasso = Lasso(setting.controls, setting.outcome, stored["penalties"], stored["coefficients"])
    measure({"selected": len(lasso.selected)})
    return lasso, Noise(float(stored["sigma"]), stored["source"].item())


@step("intervals")
def find_intervals(
    kind: Interval, setting: Setting, model: tuple[Lasso, Noise], options: PostSelectionOptions
) -> list[Effect]:
    def compute() -> Arrays:
        effects = intervals(kind, setting, model[0], model[1].sigma, options)
        figures = [[getattr(effect, key) for key in FIGURES] for effect in effects]
        return {"names": np.array([one.name for one in effects], dtype=str), "figures": np.array(figures, dtype=float)}

    rules = (kind, options.level, options.small_sample, options.repeats, setting.controls.names)
    stored = cached(compute, estimator_code(), rules, *_depends_on(setting, options))
    return [
        Effect(name, *(value if np.isfinite(value) else None for value in figures))
        for name, figures in zip(stored["names"].tolist(), stored["figures"].tolist(), strict=True)
    ]


def _depends_on(setting: Setting, options: PostSelectionOptions) -> tuple[object, ...]:
    return setting.digest, setting.sample.outcome.digest, options.penalty, options.slack, options.sigma, options.seed
