"""Evidence in words. Each kind has one function, registered on `say`, that gives its sections, warnings and figures."""

from functools import singledispatch

from neyman.estimation import Evidence
from neyman.options.analysis import AnalysisOptions
from neyman.report.content import Details


@singledispatch
def say(found: Evidence, options: AnalysisOptions) -> Details:
    raise TypeError(f"No function is registered to say {type(found).__name__}.")


def warn_if(condition: object, warning: str) -> list[str]:
    return [warning] if condition else []
