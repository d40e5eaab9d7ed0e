"""The keys of automatic debiasing."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from neyman.errors import suggest
from neyman.options import Options
from neyman.options.cross_fitting import CrossFitOptions

FUNCTIONALS = ("auto", "ate", "derivative", "shift")


class OwnFunctional(Options):
    """A linear functional, as a Python function `function(data, g)`. The spec's JSON keeps its name only."""

    name: str = Field(description="Names the effect.")
    cache_key: str | None = Field(default=None, description="Lets batches of replications or resamples be cached.")
    _function: Callable[..., Any] | None = PrivateAttr(default=None)

    @property
    def function(self) -> Callable[..., Any] | None:
        return self._function


def _functional(given: Any) -> Any:
    keys = {"function": given} if callable(given) else given
    if isinstance(keys, dict) and callable(function := keys.get("function")):
        name = getattr(function, "__name__", "functional").replace("<lambda>", "functional")
        own = OwnFunctional.model_validate({"name": name} | {key: keys[key] for key in keys if key != "function"})
        own._function = function
        return own
    if isinstance(given, str) and given not in FUNCTIONALS:
        raise ValueError(f"Unknown functional '{given}'. {suggest(given, FUNCTIONALS)}")
    return given


class RieszOptions(CrossFitOptions):
    functional: Annotated[
        Literal["auto", "ate", "derivative", "shift"] | OwnFunctional, BeforeValidator(_functional)
    ] = Field(default="auto", description="`ate`, `derivative`, `shift`, or in Python a function `(data, g)`.")
    shift: float | None = Field(
        default=None, description="Estimate the effect of adding this much to everyone's treatment."
    )
    representer: Literal["auto", "dictionary", "boosting"] = Field(
        default="auto", description="The learner of the Riesz representer. `auto` stacks both."
    )

    @model_validator(mode="after")
    def _shift_agrees(self) -> Self:
        shifted = self.functional == "shift" or (self.functional == "auto" and self.shift is not None)
        if shifted != bool(self.shift):
            raise ValueError("`functional: shift` and a `shift` other than 0 go together.")
        return self

    @property
    def holds_own_function(self) -> bool:
        return isinstance(self.functional, OwnFunctional) and self.functional.cache_key is None
