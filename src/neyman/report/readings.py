"""How each column was read, for the report and for `neyman check`."""

from itertools import groupby

from neyman.report.content import Section
from neyman.sample import Reading, Sample

MOST_LISTED = 50
MEANINGS = {"number": "numbers", "yes_no": "yes or no", "category": "categories", "identifier": "labels of groups"}
UNITS = {"day": "dates", "week": "ISO weeks", "stata_week": "Stata's weeks", "half_year": "half-years"}


def how_read(sample: Sample) -> Section:
    levels = {column.name: len(column.levels) for column in sample.columns if column.levels}
    definitions, readings = sample.origin.definitions, sample.origin.readings
    by_words: dict[str, list[str]] = {"identifiers": list(sample.origin.identifiers)}
    for reading, run in groupby(readings, readings.__getitem__):
        by_words.setdefault(_in_words(reading), []).extend(run)

    def entry(name: str) -> str:
        text = f"{name} = {definitions[name]}" if name in definitions else name
        return f"{text} ({levels[name]:,} levels)" if levels.get(name, 0) > 2 else text

    table = []
    for words, names in by_words.items():
        rest = f" and {len(names) - MOST_LISTED:,} more" if len(names) > MOST_LISTED else ""
        if names:
            table.append({"read_as": words, "columns": ", ".join(map(entry, names[:MOST_LISTED])) + rest})
    text = "What each column was taken to mean. `categorical`, `numeric`, `decimal` and `dates` say otherwise."
    return Section("Columns", text, table)


def _in_words(reading: Reading) -> str:
    if reading.meaning != "time":
        meaning = "percentages, as shares (12% is 0.12)" if reading.percent else MEANINGS[reading.meaning]
        return meaning + (", with a decimal comma" if reading.decimal == "," else "")
    parts = [UNITS.get(reading.unit, f"{reading.unit}s"), reading.dates.replace("_", " ")]
    if reading.unit != "day":
        parts.append("as a trend" if reading.trend else "each a level")
    if reading.zone:
        parts.append(f"zone {reading.zone}")
    if reading.first_year:
        parts.append(f"two-digit years from {reading.first_year} to {reading.first_year + 99}")
    return ", ".join(filter(None, parts))
