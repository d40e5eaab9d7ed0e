"""`neyman example`."""

from pathlib import Path

from neyman.errors import InputError, suggest
from neyman.inputs.files import read_yaml

EXAMPLES = Path(__file__).parents[1] / "examples"
STUDIES = Path(__file__).parents[1] / "studies" / "files"


def example(name: str | None = None, folder: Path = Path(), /) -> None:
    """Copy an example, with its data, into a folder. With no name, list the examples.

    Args:
        name: The example.
        folder: Where to put it. No file there is overwritten.
    """
    files = {path.stem: path for place in (EXAMPLES, STUDIES) for path in sorted(place.glob("*.yaml"))}
    if name is None:
        for heading, place in (("Analyses, for `neyman run`", EXAMPLES), ("\nStudies, for `neyman simulate`", STUDIES)):
            print(heading)
            for stem, path in files.items():
                if path.parent == place:
                    question = path.read_text(encoding="utf-8").splitlines()[0].lstrip("# ")
                    print(f"  {stem:{max(map(len, files))}}  {question}")
        return
    if (chosen := files.get(name.removesuffix(".yaml"))) is None:
        raise InputError(f"There is no example '{name}'. {suggest(name, files, most=50)}")
    keys = read_yaml(chosen)
    paths = [chosen, Path(keys["data"])] if "data" in keys else [chosen]
    copies = {folder / path.name: path.read_bytes() for path in paths}
    changed = ", ".join(str(path) for path, content in copies.items() if path.exists() and path.read_bytes() != content)
    if changed:
        raise InputError(f"{changed} is there already, and differs. Give another folder: neyman example {name} FOLDER")
    folder.mkdir(parents=True, exist_ok=True)
    for target, content in copies.items():
        target.write_bytes(content)
    command = "simulate" if "designs" in keys else "run"
    print(f"Wrote {', '.join(map(str, copies))}. Next: neyman {command} {folder / chosen.name}")
