"""Settle what fixed effects imply for a sample's rows, controls and clusters."""

from neyman.method import Feature
from neyman.methods.panels import settling
from neyman.sample import Sample
from neyman.spec import Analysis


def settled(sample: Sample, analysis: Analysis) -> Sample:
    method, options = analysis.method, analysis.options
    if Feature.FIXED_EFFECTS in method.supports:
        return settling.for_absorbing(sample, options)
    if options.learners and sample.treatments and not method.roles.time:
        return settling.for_averages(sample, options)
    return sample
