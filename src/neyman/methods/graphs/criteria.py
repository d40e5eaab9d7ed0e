"""Graphical criteria for the total effect of some treatments on an outcome.

Adjustment follows Shpitser, VanderWeele and Robins (2010), in the constructive form of van der Zander, Liśkiewicz and
Textor (2019): no control may descend from a causal path, and the controls must separate treatments and outcome once
the first edge of each causal path is removed. Each `*_fault` says what fails, or is empty if nothing does.
"""

from collections import deque
from collections.abc import Iterable, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import networkx as nx

from neyman.errors import InputError, suggest
from neyman.options.graph import Graph

Nodes = Set[str]


def directed(graph: Graph) -> "nx.DiGraph[str]":
    dag: nx.DiGraph[str] = nx.DiGraph()
    dag.add_nodes_from(graph.nodes)
    dag.add_edges_from(graph.edges)
    if unknown := [name for name in graph.latent if name not in dag]:
        raise InputError(f"graph: The latent node '{unknown[0]}' is in no edge. {suggest(unknown[0], dag)}")
    if not nx.is_directed_acyclic_graph(dag):
        cycle = [edge[0] for edge in nx.find_cycle(dag)]
        raise InputError(f"graph: It has a cycle, {' → '.join([*cycle, cycle[0]])}.")
    return dag


def ancestry(dag: "nx.DiGraph[str]", nodes: Iterable[str]) -> set[str]:
    return {found for node in nodes for found in (node, *nx.ancestors(dag, node))}


def progeny(dag: "nx.DiGraph[str]", nodes: Iterable[str]) -> set[str]:
    return {found for node in nodes for found in (node, *nx.descendants(dag, node))}


def open_path(dag: "nx.DiGraph[str]", sources: Nodes, target: str, given: Nodes) -> str:
    """A shortest path that is open given those nodes, written out; empty if there is none."""
    opening = ancestry(dag, given)
    seen = {(source, False) for source in sources}
    queue = deque(([source], False) for source in sorted(sources))
    while queue:
        path, arrived_by_arrow = queue.popleft()
        if (node := path[-1]) == target:
            return path[0] + "".join(f" {'→' if dag.has_edge(a, b) else '←'} {b}" for a, b in pairwise(path))
        steps = [(child, True) for child in dag.successors(node) if node not in given]
        if node in opening if arrived_by_arrow else node not in given:
            steps += [(parent, False) for parent in dag.predecessors(node)]
        for step in steps:
            if step not in seen and step[0] not in sources:
                seen.add(step)
                queue.append(([*path, step[0]], step[1]))
    return ""


@dataclass(frozen=True)
class Question:
    dag: "nx.DiGraph[str]"
    treatments: Nodes
    outcome: str
    observed: Nodes
    """What may be a control, an instrument or a mediator."""

    @cached_property
    def causal(self) -> set[str]:
        """The nodes on causal paths, the treatments aside."""
        rest = self.dag.copy()
        rest.remove_nodes_from(self.treatments)
        children = {child for node in self.treatments for child in self.dag.successors(node)} - self.treatments
        return progeny(rest, children) & ancestry(rest, [self.outcome])

    @cached_property
    def forbidden(self) -> set[str]:
        return progeny(self.dag, self.causal) | {*self.treatments, self.outcome}

    @cached_property
    def back_door(self) -> "nx.DiGraph[str]":
        return _without(self.dag, self.treatments, self.causal)

    def adjustment_fault(self, controls: Nodes) -> str:
        if fault := self._bad_control(controls):
            return fault
        path = open_path(self.back_door, self.treatments, self.outcome, controls)
        return path and f"The path {path} is open{self._opened_by(path, controls)}."

    def valid_set(self) -> set[str] | None:
        """The set of least variance (Henckel, Perković and Maathuis 2022) if observed, else a minimal one."""
        downstream = {*self.causal, self.outcome}
        for node in reversed(list(nx.topological_sort(self.dag))):
            # An unseen node that acts only on the causal paths is their noise, and its parents stand in for it.
            children, unseen = set(self.dag[node]), node not in self.observed and node not in self.treatments
            if unseen and children & downstream and children - downstream <= self.forbidden - self.treatments:
                downstream.add(node)
        optimal = {parent for node in downstream for parent in self.dag.predecessors(node)}
        optimal -= self.forbidden | downstream
        if optimal <= self.observed and not self.adjustment_fault(optimal):
            return optimal
        return _separator(self.back_door, {self.outcome}, self.treatments, self.observed - self.forbidden)

    def instrument_fault(self, instruments: Nodes, controls: Nodes) -> str:
        """Given the controls, each must be tied to a treatment, and to the outcome only through it."""
        if caused := sorted(instruments & progeny(self.dag, self.treatments)):
            return f"The instrument '{caused[0]}' is caused by the treatment."
        if fault := self._bad_control(controls):
            return fault
        if path := open_path(self.back_door, instruments, self.outcome, controls):
            return f"The path {path} is open{self._opened_by(path, controls)}, and is not the treatment's effect."
        for node in sorted(instruments):
            if nx.is_d_separator(self.dag, {node}, set(self.treatments), set(controls)):
                return f"Given the controls, no path joins the instrument '{node}' to the treatment."
        return ""

    def set_for_instruments(self, instruments: Nodes) -> set[str] | None:
        """The separator nearest to the outcome, which works if any set of ancestors does."""
        if instruments & self.forbidden:
            return None
        allowed = self.observed - self.forbidden - instruments
        found = _separator(self.back_door, {self.outcome}, instruments, allowed)
        return None if found is None or self.instrument_fault(instruments, found) else found

    def instruments(self) -> dict[str, set[str]]:
        """Each node that is an instrument, with controls that make it one."""
        sets = {node: self.set_for_instruments({node}) for node in sorted(self.observed)}
        return {node: controls for node, controls in sets.items() if controls is not None}

    def front_door_fault(self, mediator: str, controls: Nodes) -> str:
        """Pearl's (1995) criterion, given controls that the treatment does not cause."""
        if caused := sorted(controls & progeny(self.dag, self.treatments)):
            return f"The control '{caused[0]}' is caused by the treatment."
        if mediator not in self.causal:
            return f"The mediator '{mediator}' is on no causal path from the treatment to the outcome."
        around = nx.restricted_view(self.dag, [mediator], [])
        for node in sorted(self.treatments):
            if nx.has_path(around, node, self.outcome):
                return f"The path {' → '.join(nx.shortest_path(around, node, self.outcome))} avoids the mediator."
        path = open_path(_without(self.dag, self.treatments), self.treatments, mediator, controls)
        path = path or open_path(_without(self.dag, {mediator}), {mediator}, self.outcome, controls | self.treatments)
        return path and f"The path {path} is open."

    def set_for_front_door(self, mediator: str) -> set[str] | None:
        """The observed ancestors that the treatment does not cause, less each that can be spared."""
        kept = (ancestry(self.dag, [self.outcome]) & self.observed) - progeny(self.dag, self.treatments)
        if self.front_door_fault(mediator, kept):
            return None
        for node in sorted(kept):
            if not self.front_door_fault(mediator, kept - {node}):
                kept.remove(node)
        return kept

    def _bad_control(self, controls: Nodes) -> str:
        for node in sorted(controls & self.forbidden):
            if node in self.causal:
                return f"The control '{node}' is a mediator: it carries part of the effect."
            above = nx.ancestors(self.dag, node)
            kind, cause = ("outcome", self.outcome) if self.outcome in above else ("mediator", min(self.causal & above))
            return f"The control '{node}' is caused by the {kind} '{cause}', so holding it fixed distorts the effect."
        return ""

    def _opened_by(self, path: str, controls: Nodes) -> str:
        colliders = [node for node in self.dag if f"→ {node} ←" in path]
        openers = sorted(controls & progeny(self.dag, colliders))
        return f", because holding '{openers[0]}' fixed opens a collider" if openers else ""


def _without(dag: "nx.DiGraph[str]", sources: Nodes, targets: Nodes | None = None) -> "nx.DiGraph[str]":
    """The graph less the edges out of the sources: all of them, or those into the targets."""
    cut = dag.copy()
    cut.remove_edges_from([edge for edge in dag.out_edges(sources) if targets is None or edge[1] in targets])
    return cut


def _separator(dag: "nx.DiGraph[str]", near: Nodes, far: Nodes, allowed: Nodes) -> set[str] | None:
    found = nx.find_minimal_d_separator(dag, set(near), set(far), restricted=set(allowed))
    return None if found is None else set(found)
