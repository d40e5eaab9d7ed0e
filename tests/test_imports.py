"""The source's shape: no import circles, and one list of methods."""

import ast
from pathlib import Path

import networkx as nx

from neyman.registry import METHODS

ROOT = Path(__file__).parents[1]
PLACES = {ROOT / "src/neyman": "neyman", ROOT / "flows": "neyman.flows", ROOT / "tasks": "neyman.tasks"}
TREES = {
    ".".join([package, *path.relative_to(place).with_suffix("").parts]).removesuffix(".__init__"): ast.parse(
        path.read_bytes()
    )
    for place, package in PLACES.items()
    for path in place.rglob("*.py")
}


def test_no_module_imports_itself_through_others_even_within_a_function():
    imports = nx.DiGraph()
    for module, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module in TREES:
                names = (f"{node.module}.{alias.name}" for alias in node.names)
                imports.add_edges_from((module, name if name in TREES else node.module) for name in names)
    assert len(imports) > 100
    assert [circle for circle in nx.strongly_connected_components(imports) if len(circle) > 1] == []


def test_nothing_compares_a_methods_name_with_a_string():
    comparisons = [node for tree in TREES.values() for node in ast.walk(tree) if isinstance(node, ast.Compare)]
    of_methods = [node for node in comparisons if "method" in ast.unparse(node)]
    assert of_methods
    named = (
        node for node in of_methods if any(getattr(part, "value", None) in list(METHODS) for part in ast.walk(node))
    )
    assert list(map(ast.unparse, named)) == []
