"""A causal graph's geometry, for the SVG template."""

from math import hypot
from typing import Any

from neyman.report.chart import COLOURS
from neyman.report.content import Diagram

ROW, HEIGHT, GAP, MARGIN, LETTER, LONGEST = 62, 36, 64, 16, 7, 22
STROKES = dict(zip(("treatment", "outcome", "control", "instrument", "mediator"), COLOURS, strict=False))
Point = tuple[float, float]


def geometry(diagram: Diagram) -> dict[str, Any]:
    """An edge that would cross another node bends until it does not."""
    labels = {
        node.name: node.name if len(node.name) <= LONGEST else f"{node.name[:LONGEST]}…" for node in diagram.nodes
    }
    width = LETTER * max(10, *map(len, labels.values())) + 12
    at = {node.name: (node.x * (width + GAP), node.y * ROW) for node in diagram.nodes}

    def inside(point: Point, name: str) -> bool:
        return abs(point[0] - at[name][0]) < width / 2 + 4 and abs(point[1] - at[name][1]) < HEIGHT / 2 + 4

    edges = []
    for cause, effect in diagram.edges:
        others = [name for name in at if name not in (cause, effect)]
        curves = [_curve(at[cause], at[effect], bend * ROW) for bend in (0, -1.2, 1.2, -2.4, 2.4)]
        best = min(curves, key=lambda curve: sum(inside(point, name) for point in curve[::3] for name in others))
        edges.append([point for point in best if not inside(point, cause) and not inside(point, effect)])
    xs, ys = zip(*at.values(), *(point for edge in edges for point in edge), strict=True)
    left, top = min(xs) - width / 2 - MARGIN, min(ys) - HEIGHT / 2 - MARGIN
    nodes = [
        (labels[node.name], node.role, STROKES.get(node.role, "#888888"), *at[node.name]) for node in diagram.nodes
    ]
    box = (left, top, max(xs) + width / 2 + MARGIN - left, max(ys) + HEIGHT / 2 + MARGIN - top)
    return {"nodes": nodes, "edges": edges, "width": width, "height": HEIGHT, "box": box}


def _curve(start: Point, end: Point, bend: float, steps: int = 60) -> list[Point]:
    across, up = end[0] - start[0], end[1] - start[1]
    shares = [
        (step / steps, 2 * step * (steps - step) / steps**2 * bend / hypot(across, up)) for step in range(steps + 1)
    ]
    return [
        (round(start[0] + t * across - off * up, 1), round(start[1] + t * up + off * across, 1)) for t, off in shares
    ]
