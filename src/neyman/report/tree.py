"""A small tree, as text and as a picture."""

from collections.abc import Iterator
from html import escape
from pathlib import Path

from neyman.evidence.heterogeneity import Branch

ROW, LETTER = 44, 7.5


def listing(root: Branch, notes: dict[str, str]) -> str:
    """The tree as text, with a note after each leaf, by its name."""

    def lines(branch: Branch, stem: str, indent: str) -> Iterator[str]:
        yield stem + (branch.conditions or ("all rows",))[-1] + ("" if branch.children else f": {notes[branch.name]}")
        for child, (fork, rest) in zip(branch.children, (("├─ ", "│  "), ("└─ ", "   ")), strict=False):
            yield from lines(child, indent + fork, indent + rest)

    return "\n".join(lines(root, "", ""))


def draw(root: Branch, notes: dict[str, str], path: Path) -> None:
    """Write an SVG with the root at the left, a condition in each box, and each leaf's note at the right."""
    leaves = root.leaves()
    conditions = [condition for leaf in leaves for condition in leaf.conditions]
    box, depth = LETTER * max(map(len, ["all rows", *conditions])) + 16, max(len(leaf.conditions) for leaf in leaves)
    parts: list[str] = []

    def place(branch: Branch) -> tuple[float, float]:
        children = [place(child) for child in branch.children]
        x = 10 + len(branch.conditions) * (box + 30)
        y = sum(y for _, y in children) / 2 if children else ROW * (leaves.index(branch) + 0.5)
        parts.extend(f'<path d="M{x + box} {y}h15V{to}H{start}" fill="none" stroke="#555"/>' for start, to in children)
        parts.append(f'<rect x="{x}" y="{y - 14}" width="{box}" height="28" rx="5" fill="#e3f0f8" stroke="#0072b2"/>')
        parts.append(f'<text x="{x + 8}" y="{y + 4}">{escape((branch.conditions or ("all rows",))[-1])}</text>')
        if not children:
            parts.append(f'<text x="{x + box + 10}" y="{y + 4}" font-weight="bold">{escape(notes[branch.name])}</text>')
        return x, y

    place(root)
    size = (
        f'width="{(depth + 1) * (box + 30) + LETTER * max(map(len, notes.values())) + 20}" height="{ROW * len(leaves)}"'
    )
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    path.write_text("\n".join([opening, '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>"]), "utf-8")
