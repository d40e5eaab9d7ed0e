"""Fixed effects, and what they imply."""

from neyman.errors import counted
from neyman.evidence import panels as evidence
from neyman.report.content import Details, Section, row
from neyman.report.sections import say, warn_if


@say.register
def _absorbed_controls(found: evidence.AbsorbedControls, _: object) -> Details:
    text = f"These controls give each of many groups its own effect, so they are absorbed: {', '.join(found.names)}."
    return Details(sections={f"absorbed_{found.names[0]}": Section("Absorbed controls", text, printed=True)})


@say.register
def _balanced_blocks(found: evidence.BalancedBlocks, _: object) -> Details:
    text = (
        f"Each block of '{found.name}' has the same share in each arm, so it confounds nothing. Its blocks are too "
        "small to learn from, so they are kept together in folds and errors instead."
    )
    return Details(sections={"blocks": Section("Blocks", text, printed=True)})


def unlearnable(found: evidence.UnlearnableGroups) -> str:
    if found.within_clusters:
        cause = f"Each of the controls {found.name} differs from zero in only one cluster, which is held out whole"
    else:
        cause = f"The groups of the control '{found.name}' confound the treatment, and each has only a few rows"
    return f"{cause}, so their effects cannot be learned. `method: plr` and `ols` absorb them."


@say.register
def _unlearnable_groups(found: evidence.UnlearnableGroups, _: object) -> Details:
    return Details(diagnostics={"unlearnable_groups": found.name})  # the waived check has the warning


@say.register
def _singletons(found: evidence.Singletons, _: object) -> Details:
    text = f"Left out, for having a fixed effect to itself: {counted(found.rows, 'row')}."
    return Details([], {"singletons": found.rows}, {"singletons": Section("Singletons", text, printed=True)})


@say.register
def _default_clusters(found: evidence.DefaultClusters, _: object) -> Details:
    if found.name:
        text = f"No `cluster` was given, so errors are clustered by the fixed effect '{found.name}'. "
        text += "`cluster: none` turns that off."
    else:
        text = (
            "The fixed effects are periods or a few large groups, so errors are not clustered. `cluster` changes that."
        )
    section = Section("Choice of clusters", text, printed=True)
    return Details([], {"clustered_by": found.name or "none"}, {"default_clusters": section})


def negative_weights(found: evidence.Staggered) -> str:
    harm = "can have the opposite sign to all of them" if found.risky else "can be far from their mean"
    return (
        f"Under these fixed effects, one slope gives {found.negative_rows:,} of the {found.treated_rows:,} treated "
        f"rows a negative weight, {found.negative_weight:.2g} in all. If effects differ or grow, it {harm}. "
        "`method: did` has no such weights."
    )


@say.register
def _staggered(found: evidence.Staggered, _: object) -> Details:
    return Details(warn_if(found.notable, negative_weights(found)), {"negative_weight": found.negative_weight})


@say.register
def _beside_staggered(found: evidence.BesideStaggered, _: object) -> Details:
    text = "The estimate of `did`, without controls. It stays right if effects differ between units or grow."
    table = [row(found.effect, estimator="did", effect=found.effect.name)]
    slope, (low, high) = found.slope.estimate, (found.effect.ci_low, found.effect.ci_high)
    apart = slope is not None and low is not None and high is not None and not low <= slope <= high
    warning = "Treatment is staggered, and the slope lies outside the interval of `did`, which is robust to that."
    return Details(
        warn_if(apart, warning), sections={"staggered": Section("Staggered treatment", text, table, printed=True)}
    )
