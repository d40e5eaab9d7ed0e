"""The covariance of a regression's coefficients, by the kind of errors that was asked for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from neyman.errors import InputError
from neyman.methods.inference.intervals import critical_value
from neyman.methods.inference.moment import Solution
from neyman.methods.inference.variance import Estimates, absorbed_factor, nested, totals, with_errors
from neyman.methods.regression.coefficients import INTERCEPT, Coefficients
from neyman.methods.regression.partialling import Partialled
from neyman.methods.regression.serial import Serial
from neyman.methods.treatments import effects_of
from neyman.options.regression import RegressionOptions
from neyman.sample import Column, Matrix, Sample, Slopes, Vector


@dataclass(frozen=True, eq=False)
class Errors:
    """It holds what all the coefficients of one regression share."""

    sample: Sample
    partialled: Partialled
    options: RegressionOptions
    linear: bool = True
    """Whether the coefficients are in the outcome's units, so that its skew is theirs."""

    def of(self, coefficients: Coefficients, residual: Vector) -> Estimates:
        influence = coefficients.directions * residual[:, None]
        if self.options.errors == "conventional" or self.serial:
            covariance, df = self._serial(influence, self.serial) if self.serial else self._conventional(influence)
            if not self.options.small_sample or not (self.linear or self.serial):
                df = np.inf
            return Estimates(coefficients.index, coefficients.estimate, covariance, df, influence=influence)
        return self._by_default(coefficients, influence)

    def solution(self, coefficients: Coefficients, influence: Matrix) -> Solution:
        information = coefficients.directions**2
        information /= information.sum(axis=0)
        return Solution(
            coefficients.index, coefficients.estimate, influence, information, residual=self.unscaled_outcome
        )

    @cached_property
    def unscaled_outcome(self) -> Vector:
        """What the fixed effects and the controls leave of it."""
        found = self.partialled
        return found.outcome if self.linear and not self.sample.weights else found.outcome / np.sqrt(found.weights)

    @cached_property
    def factor(self) -> float:
        """What small samples add to a sum of squared scores that is then held against normal quantiles."""
        if not self.options.small_sample:
            return 1.0
        if self.serial:
            factor, df = self._serial_correction(self.serial)
            return factor * (critical_value(self.options.level, df) / critical_value(self.options.level, np.inf)) ** 2
        if self.options.errors == "conventional":
            return self._correction(min((len(one.levels) for one in self.sample.clusters), default=self.sample.n))
        return self.inflation * absorbed_factor(self.sample)

    @cached_property
    def serial(self) -> Serial | None:
        return Serial.of(self.sample, self.options)

    @cached_property
    def parameters(self) -> int:
        """As Stata and fixest count them: fixed effects that lie within clusters count for nothing."""
        sample, terms = self.sample, self.partialled.terms
        count = 1 + len(terms.treatments) + len(terms.controls)
        for effect in sample.fixed_effects:
            levels = int(np.count_nonzero(effect.sizes))
            if isinstance(effect, Slopes):
                count += levels
            elif not any(nested(effect, cluster) for cluster in sample.clusters):
                count += levels - 1
        if count >= sample.n:
            raise InputError(f"{sample.n:,} rows are too few for {count:,} coefficients and fixed effects.")
        return count

    @cached_property
    def inflation(self) -> float:
        """For the controls: G/(G − k), where they use up k of the G clusters' means. A lone row is a cluster."""
        count, used = self._used_up
        return count / (count - used) if self.options.small_sample else 1.0

    @cached_property
    def _used_up(self) -> tuple[int, float]:
        found, sample = self.partialled, self.sample
        width = len(found.terms.controls) + len(found.terms.treatments) - 1
        if not sample.clusters:
            return sample.n - self.parameters + width + 2, width
        cluster = min(sample.clusters, key=lambda one: len(one.levels))
        sizes = totals(found.weights[:, None], cluster)
        if not found.controls.size:
            return len(sizes), 0.0
        scaled = (
            found.controls if self.linear and not sample.weights else found.controls * np.sqrt(found.weights)[:, None]
        )
        used = float(np.sum((totals(scaled, cluster) @ found.control_root) ** 2 / sizes))
        return len(sizes), min(used, len(sizes) - 1.5)

    def _by_default(self, coefficients: Coefficients, influence: Matrix) -> Estimates:
        influence *= np.sqrt(self.inflation)
        sample, small_sample = self._identified_by(coefficients), self.options.small_sample
        found = with_errors(self.solution(coefficients, influence), sample, small_sample=small_sample)
        if not self.linear:
            found = replace(found, skew=None)
        count, used = self._used_up
        if not small_sample or used < 0.05 * count:
            return found
        df = np.maximum(found.df_by_effect * (1 - used / (count - 1)), 1.0)
        return replace(found, df=float(df.min()), effective_df=df if sample.clusters else found.effective_df)

    def _identified_by(self, coefficients: Coefficients) -> Sample:
        """A term's error depends on the clusters and arms in which that term varies, as a treatment's does."""
        sample, every = self.sample, [*self.partialled.terms.treatments, *self.partialled.terms.controls]
        if set(coefficients.index) <= set(effects_of(*sample.treatments)):
            return sample
        values = {term.index: term.values for term in every} | {INTERCEPT: np.broadcast_to(2.0, sample.n)}
        own = tuple(Column(at.name, values.get(at, sample.treatments[0].values)) for at in coefficients.index)
        return replace(sample, treatments=own, assigned=(), instruments=())

    def _conventional(self, influence: Matrix) -> tuple[Matrix, float]:
        """HC1 or CR1. Two ways add up, less their overlap (Cameron, Gelbach and Miller 2011), if that is positive."""
        n, clusters = self.sample.n, self.sample.clusters
        sums = [totals(influence, cluster) for cluster in clusters or (None,)]
        covariance, count = sum(one.T @ one for one in sums), min(map(len, sums))
        if len(clusters) == 2:
            cells = pd.factorize(clusters[0].codes * len(clusters[1].levels) + clusters[1].codes)[0]
            both = totals(influence, Column.of_codes("both", cells, ()))
            if np.all(np.diag(covariance - both.T @ both) > 0):
                covariance = covariance - both.T @ both
        return np.asarray(covariance * self._correction(count)), count - 1 if clusters else n - self.parameters

    def _serial(self, influence: Matrix, serial: Serial) -> tuple[Matrix, float]:
        factor, df = self._serial_correction(serial)
        return factor * serial.squares(influence), df

    def _serial_correction(self, serial: Serial) -> tuple[float, float]:
        """With `lags`, the convention of fixest. The default's longer lags need wider quantiles."""
        if self.options.lags is None and self.options.small_sample:
            return self._correction(self.sample.n) / (1 - serial.shrinkage), serial.df
        return self._correction(serial.periods), serial.periods - 1

    def _correction(self, groups: int) -> float:
        n = self.sample.n
        return groups / (groups - 1) * (n - 1) / (n - self.parameters) if self.options.small_sample else 1.0
