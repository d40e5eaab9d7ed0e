"""A causal graph as the spec gives it: edges, or dagitty's text."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import Field, model_validator

from neyman.options import Names, Options

MOST_EDGES = 10_000
TOKEN = re.compile(
    r"""(?P<arrow><->|->|<-) | (?P<attributes>\[(?:"[^"]*"|[^\]"])*\]) | (?P<brace>[{}]) | (?P<end>[;\n])
      | (?P<setting>\w+\s*=\s*(?:"[^"]*"|[^\s;}]+)) | "(?P<quoted>[^"]*)" | (?P<name>(?:[\w.]|-(?![->]))+)
      | (?P<skipped>[^\S\n]+|,|\#[^\n]*) | (?P<other>.)""",
    re.VERBOSE,
)


class Graph(Options):
    edges: tuple[tuple[str, str], ...] = Field(
        max_length=MOST_EDGES, description="Each a pair [cause, effect], or text such as `age -> income`."
    )
    latent: Names = Field(default=(), description="The nodes that were not measured.")
    isolated: Names = Field(default=(), description="Nodes with no edge.")

    @model_validator(mode="before")
    @classmethod
    def _from_any_form(cls, given: Any) -> Any:
        if hasattr(given, "is_directed") and given.is_directed():  # from networkx
            latent = [node for node, hidden in given.nodes(data="latent") if hidden]
            given = {"edges": list(given.edges), "latent": latent, "isolated": list(given.nodes)}
        keys = dict(given) if isinstance(given, Mapping) else {"edges": given}
        entries = keys.get("edges", ())
        if not isinstance(entries, str | list | tuple):
            raise ValueError("Expected edges such as `age -> income`, or dagitty's text.")
        edges: list[Any] = []
        latent, nodes = (_names(keys.get(key)) for key in ("latent", "isolated"))
        for entry in [entries] if isinstance(entries, str) else entries:
            if isinstance(entry, str):
                _read(entry, edges, latent, nodes)
            else:
                edges.append(entry)
        joined = {str(node) for edge in edges if isinstance(edge, list | tuple) for node in edge}
        isolated = [node for node in dict.fromkeys(nodes) if node not in joined]
        return keys | {"edges": edges, "latent": list(dict.fromkeys(latent)), "isolated": isolated}

    @property
    def nodes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*(node for edge in self.edges for node in edge), *self.isolated]))


def _names(given: Any) -> list[str]:
    return [str(name) for name in (given if isinstance(given, list | tuple) else [given]) if name is not None]


def _read(text: str, edges: list[Any], latent: list[str], nodes: list[str]) -> None:
    """Add what the text says. `A <-> B` stands for a latent cause of both, which takes that as its name."""
    if wrapped := re.fullmatch(r"\s*(dag|digraph|graph|pdag|mag|pag)\s*\{(.*)\}\s*", text, re.DOTALL):
        if wrapped[1] not in ("dag", "digraph"):
            raise ValueError(f"Expected a `dag`, found a `{wrapped[1]}`.")
        text = wrapped[2]
    before: list[str] = []
    arrow = ""
    for kind, value in _tokens(text + "\n"):
        if kind == "nodes":
            for first, second in ((first, second) for first in before for second in value if arrow):
                if arrow == "<->":
                    latent.append(shared := f"{first} <-> {second}")
                    edges += [(shared, first), (shared, second)]
                else:
                    edges.append((first, second) if arrow == "->" else (second, first))
            before, arrow = value, ""
            nodes += value
        elif arrow or (kind == "arrow" and not before):
            raise ValueError(f"An arrow needs a node at each end, near '{' '.join(before) or text[:20]}'.")
        elif kind == "arrow":
            arrow = value[0]
        elif kind == "attributes":
            if re.search(r"\b(latent|unobserved)\b", re.sub('"[^"]*"', "", value[0])):
                latent += before
        else:
            before = []


def _tokens(text: str) -> Iterator[tuple[str, list[str]]]:
    """A name, or several in braces, is one token of the kind `nodes`."""
    group: list[str] | None = None
    for found in TOKEN.finditer(text):
        kind = str(found.lastgroup)
        value = found[kind]
        if kind in ("name", "quoted"):
            if group is None:
                yield "nodes", [value]
            else:
                group.append(value)
        elif value == "{" and group is None:
            group = []
        elif value == "}" and group is not None:
            yield "nodes", group
            group = None
        elif kind in ("other", "brace") or (kind == "arrow" and group is not None):
            near = text[max(0, found.start() - 15) : found.end() + 15].strip()
            raise ValueError(f"Cannot read '{value}' in '{near}'. Arrows are ->, <- and <->; quote unusual names.")
        elif kind not in ("skipped", "setting") and group is None:
            yield kind, [value]
    if group is not None:
        raise ValueError("A brace is never closed.")
