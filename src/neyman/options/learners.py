"""The learners that a spec can name, with their parameters. `methods/learners/` fits them."""

from typing import Annotated, Literal

from pydantic import Field

from neyman.options import Options

Penalty = Annotated[
    float | None,
    Field(gt=0, description="A fixed λ, for standardized columns and target, in place of tuning."),
]


class Auto(Options):
    """A stack of the other learners, sized to the data."""

    kind: Literal["auto"] = "auto"


class Ols(Options):
    """Least squares, whatever the target."""

    kind: Literal["ols"] = "ols"


class Linear(Options):
    """Least squares, or logistic regression for a 0/1 target."""

    kind: Literal["linear"] = "linear"


class Lasso(Options):
    """The lasso, logistic for a 0/1 target, with a cross-validated penalty."""

    kind: Literal["lasso"] = "lasso"
    penalty: Penalty = None


class Ridge(Options):
    """Ridge regression, logistic for a 0/1 target, with a cross-validated penalty."""

    kind: Literal["ridge"] = "ridge"
    penalty: Penalty = None


class ElasticNet(Options):
    """A mix of the lasso and ridge, logistic for a 0/1 target, with a cross-validated penalty."""

    kind: Literal["elastic_net"] = "elastic_net"
    l1_ratio: float = Field(default=0.5, ge=0, le=1, description="1 is the lasso, and 0 is ridge.")
    penalty: Penalty = None


class PluginLasso(Options):
    """The lasso with the plug-in penalty."""

    kind: Literal["plugin_lasso"] = "plugin_lasso"
    post: bool = Field(default=True, description="Refit the selected columns by least squares.")


class Forest(Options):
    """A random forest."""

    kind: Literal["forest"] = "forest"
    trees: int = Field(default=100, ge=1, le=100_000, description="The number of trees.")
    min_leaf: int = Field(default=5, ge=1, description="The fewest rows in a leaf.")
    features: int | None = Field(default=None, ge=1, description="The columns tried at each split.")


class Boosting(Options):
    """Gradient-boosted trees, by LightGBM."""

    kind: Literal["boosting"] = "boosting"
    trees: int | None = Field(default=None, ge=1, le=100_000, description="A fixed number, in place of early stopping.")
    learning_rate: float = Field(default=0.1, gt=0, le=1, description="The share of each tree that is kept.")
    leaves: int | None = Field(default=None, ge=2, le=4096, description="Per tree; by default more with more rows.")
    min_leaf: int = Field(default=20, ge=1, description="The fewest rows in a leaf.")
    bins: int | None = Field(default=None, ge=2, le=255, description="Per column; by default 63 to 255.")


class Additive(Options):
    """A curve for each control and products of pairs, each shrunk by as much as the data ask for."""

    kind: Literal["additive"] = "additive"


class Splines(Options):
    """Lines, hinges, steps and their products, chosen greedily and not shrunk."""

    kind: Literal["splines"] = "splines"


class Network(Options):
    """Smooth functions of a few directions: one small hidden layer that tunes its own penalties."""

    kind: Literal["network"] = "network"


class Neural(Options):
    """A small neural network."""

    kind: Literal["neural"] = "neural"
    layers: tuple[Annotated[int, Field(ge=1, le=2_048)], ...] = Field(
        default=(32, 16), min_length=1, max_length=8, description="Up to eight hidden layers' widths, each up to 2,048."
    )
    penalty: float = Field(default=0.1, ge=0, description="The weight decay, as scikit-learn's `alpha`.")
    learning_rate: float = Field(default=0.005, gt=0, le=1, description="Adam's step size.")
    epochs: int = Field(default=200, ge=1, description="The most passes over the rows.")


Straight = Ols | Linear | Lasso | Ridge | ElasticNet | PluginLasso
"""The learners that are linear in the controls."""
BuiltIn = (
    Auto
    | Ols
    | Linear
    | Lasso
    | Ridge
    | ElasticNet
    | PluginLasso
    | Forest
    | Boosting
    | Additive
    | Splines
    | Network
    | Neural
)
