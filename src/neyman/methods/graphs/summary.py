"""The graph as the analysis used it."""

import networkx as nx

from neyman.evidence.robustness import GraphCheck
from neyman.methods.graphs.criteria import Question, directed
from neyman.options.graph import Graph
from neyman.sample import Sample, as_tuple


def summarise(graph: Graph, sample: Sample) -> GraphCheck:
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
