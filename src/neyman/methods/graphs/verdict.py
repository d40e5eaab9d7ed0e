"""Holding an analysis to its graph: refuse it, and say what would be valid, or choose its controls."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import networkx as nx

from neyman.errors import InputError, suggest
from neyman.evidence.robustness import GraphCheck
from neyman.methods.graphs.criteria import Nodes, Question, directed
from neyman.options.graph import Graph
from neyman.sample import Sample, as_tuple

MOST_SEARCHED = 100
"""Instruments and mediators are suggested only in graphs up to this size."""
Names = Mapping[str, Sequence[str]]
"""Columns by the spec's key."""


def valid_controls(graph: Graph, roles: Names, columns: Sequence[str], *, choose: bool) -> tuple[str, ...]:
    """The controls, as given or as chosen, if the graph allows them. `columns` are those that may be used."""
    dag = directed(graph)
    _require_nodes(graph, roles, columns)
    instruments, mediators = set(roles["instruments"]), roles["mediator"]
    treatments, outcome = set(roles["treatment"]), roles["outcome"][0]
    question = Question(dag, treatments, outcome, set(dag) - {*graph.latent, *roles["exclude"], *treatments, outcome})
    fault: Callable[[Nodes], str] = question.adjustment_fault
    find: Callable[[], set[str] | None] = question.valid_set
    if instruments:
        fault = partial(question.instrument_fault, instruments)
        find = partial(question.set_for_instruments, instruments)
    elif mediators:
        fault = partial(question.front_door_fault, mediators[0])
        find = partial(question.set_for_front_door, mediators[0])

    absorbed = set(roles["fixed_effects"]) & set(dag)
    controls = sorted((find() or set()) - absorbed) if choose else list(roles["controls"])
    held = {*controls, *roles["keep"], *absorbed}
    if outcome in roles["rows"]:
        raise InputError(f"graph: `rows` selects on the outcome '{outcome}', which distorts the effect.")
    # A row filter can open a path, but need not block one, so the controls must be valid with and without it.
    filtered = set(roles["rows"]) & set(dag) - treatments - instruments - set(mediators)
    problem = fault(held)
    if not problem and (also := fault(held | filtered)):
        problem = f"`rows` selects on {_listed(filtered)}. {also}"
    if not problem:
        return tuple(controls)
    if (valid := find()) is None:
        problem += f" {_other_ways(question, instruments)}"
    elif valid != held:
        problem += f" A valid set of controls is {_listed(valid)}."
    raise InputError(f"graph: {problem}")


def summarise(graph: Graph, sample: Sample) -> GraphCheck:
    """The graph as the analysis used it."""
    dag = directed(graph)
    by_role = {
        "control": (*sample.controls, *sample.keep, *sample.fixed_effects),
        "instrument": sample.instruments,
        "mediator": as_tuple(sample.mediator),
        "treatment": sample.treatments,
        "outcome": (sample.outcome,),
    }
    roles = {column.name: role for role, columns in by_role.items() for column in columns}
    question = Question(dag, {column.name for column in sample.treatments}, sample.outcome.name, set())
    return GraphCheck(
        controls=[column.name for column in sample.controls],
        has_causal_path=bool(question.causal),
        layers=[sorted(layer) for layer in nx.topological_generations(dag.reverse())][::-1],
        edges=list(dag.edges),
        roles=roles | dict.fromkeys(graph.latent, "latent"),
    )


def _require_nodes(graph: Graph, roles: Names, columns: Sequence[str]) -> None:
    nodes, latent, known = set(graph.nodes), set(graph.latent), set(columns)
    problems = [
        f"The node '{node}' is not a column. {suggest(node, columns, most=0) or 'If it is unmeasured, mark it latent.'}"
        for node in graph.nodes
        if node not in latent and node not in known
    ]
    for key in ("outcome", "treatment", "instruments", "mediator", "controls", "keep"):
        problems += [f"'{name}' is in `{key}`, but is marked latent." for name in roles[key] if name in latent]
        if absent := [name for name in roles[key] if name not in nodes]:
            problems.append(f"{_listed(set(absent))}, in `{key}`, must be in the graph.")
    if problems:
        raise InputError("\n".join(f"graph: {problem}" for problem in problems[:10]))


def _other_ways(question: Question, tried: Nodes) -> str:
    said = "No set of observed controls makes this analysis valid."
    if (controls := question.valid_set()) is not None:
        return f"{said} The controls {_listed(controls)} alone identify the effect: use `method: plr` or `ate`."
    if len(question.dag) > MOST_SEARCHED:
        return said
    ways = [
        f"'{node}' is an instrument given {_listed(given)}: use `method: pliv` or `late`."
        for node, given in question.instruments().items()
        if node not in tried
    ][:3]
    for node in sorted(question.causal & question.observed):
        if len(question.treatments) == 1 and (given := question.set_for_front_door(node)) is not None:
            ways.append(
                f"{'The' if ways else 'Only the'} front door identifies the effect: use `method: front_door` with "
                f"`mediator: {node}` and the controls {_listed(given)}."
            )
            break
    return " ".join([said, *(ways or ["Nor is there an instrument or a front door."])])


def _listed(nodes: Nodes) -> str:
    return f"[{', '.join(sorted(nodes))}]"
