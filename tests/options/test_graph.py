import networkx as nx
import pytest

from neyman import InputError
from neyman.spec import Spec

DAGITTY = """dag {
bb="0,0,1,1"
"net worth" [outcome,pos="0.7,0.5"]
U [latent,pos="-0.4,0.2"]
d [exposure,label="not latent"]
U -> { d "net worth" }
d -> "net worth" [pos="0.5,0.6"]
}"""
EDGES = [("U", "d"), ("U", "net worth"), ("d", "net worth")]
DIGRAPH = nx.DiGraph(EDGES)
DIGRAPH.nodes["U"]["latent"] = True


def spec_with(graph):
    return Spec.of({"outcome": "y", "treatment": "d", "controls": [], "graph": graph})


@pytest.mark.parametrize(
    "given",
    [
        DAGITTY,
        DIGRAPH,
        {"edges": EDGES, "latent": "U"},
        {"edges": ['d<-U->"net worth"', ["d", "net worth"]], "latent": ["U"]},
    ],
)
def test_every_form_gives_the_same_graph_and_survives_json(given):
    spec = spec_with(given)
    assert (
        sorted(spec.analyses[0].options.graph.edges),
        spec.analyses[0].options.graph.latent,
        spec.analyses[0].options.graph.isolated,
    ) == (EDGES, ("U",), ())
    assert Spec.of(spec.shareable()).analyses[0].options.graph == spec.analyses[0].options.graph


@pytest.mark.parametrize("given", ["a -- b", "a ->", "-> b", "pag { a -> b }", "a -> {b", 3, [["a"]], {"edge": []}])
def test_what_cannot_be_read_is_refused(given):
    with pytest.raises(InputError, match="graph"):
        spec_with(given)
