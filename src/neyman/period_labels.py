"""The order of labels that name no calendar period, such as "wave 12" or "pre" and "post"."""

import re
from collections.abc import Sequence

import numpy as np

from neyman.sample import Vector

STAGES = (
    r"pre(?:[-_ ]?\D+)?|before|base[-_ ]?line",
    r"mid(?:[-_ ]?line)?|during",
    r"post(?:[-_ ]?\D+)?|after|end[-_ ]?line|follow[-_ ]?up",
)
DIGITS, SIGNED = r"(\d+)", r"([-+]?\d+)"


def label_numbers(labels: Sequence[str]) -> list[float] | None:
    """A number for each label that puts them in order: its own, if it has one. None if the order is unknown."""
    texts = [label.strip().casefold().replace("−", "-") for label in labels]
    if any(re.search(r"\bago\b", text) for text in texts):
        return None
    numbers = _plain(texts) or _stages(texts) or _numbered(texts, DIGITS) or _numbered(texts, SIGNED)
    return numbers if numbers and len(set(numbers)) == len(labels) else None


def out_of_order(periods: Sequence[float] | Vector) -> bool:
    """Whether these distinct, rising numbers are dates written so that a later one can be the smaller."""
    if not 3 <= len(periods) <= 2_000:
        return False
    gaps, texts = np.sort(np.diff(periods)), [f"{period:.12g}" for period in periods]
    if periods[0] >= 0 and periods[-1] <= 99 and gaps[-1] > 30 and periods[0] + 100 - periods[-1] <= gaps[-2]:
        return True  # two-digit years, across a century

    def all_are(spelling: str) -> bool:
        return all(re.fullmatch(spelling, text) for text in texts)

    year, month = r"(19[5-9]|20[0-4])\d", r"([1-9]|1[0-2])"
    if all_are(rf"{year}\.?{month}"):  # with no zero before a month of one digit
        return len(set(map(len, texts))) > 1
    if all_are(rf"{month}{year}"):
        return len({text[:-4] for text in texts}) > 1
    return all(re.fullmatch(rf"{month}\.{year}", f"{period:.4f}") for period in periods) and periods[-1] >= 2


def two_year_spans(labels: Sequence[str]) -> bool:
    """Whether they are school or tax years, such as 2004-05 and 2005-06, though some look like months."""
    pairs = [re.fullmatch(r"(\d{4})[-/](\d\d)", label) for label in labels]
    return len(pairs) > 1 and all(pair and (int(pair[1]) + 1) % 100 == int(pair[2]) for pair in pairs)


def _plain(texts: list[str]) -> list[float] | None:
    if not all(re.fullmatch(r"[-+]?\d+(?:\.\d+)?", text) for text in texts):
        return None
    return [float(text) for text in texts]


def _stages(texts: list[str]) -> list[float] | None:
    stages = [[stage for stage, words in enumerate(STAGES) if re.fullmatch(words, text)] for text in texts]
    return _ranks(stages) if all(stages) else None


def _numbered(texts: list[str], number: str) -> list[float] | None:
    """Labels that differ in their numbers alone. If several of those vary, one must be a year."""
    parts = [re.split(number, text) for text in texts]
    if len({tuple(re.sub(r"[\s_]", "", word) for word in part[::2]) for part in parts}) > 1:
        return None
    places = [[float(part[place]) for part in parts] for place in range(1, len(parts[0]), 2)]
    varying = [place for place in places if len(set(place)) > 1]
    if len(varying) == 1:
        return varying[0]
    years = next((place for place in varying if 1500 <= min(place) <= max(place) < 2300), None)
    if years is None or (years is not varying[0] and len(varying) > 2):
        return None
    return years if len(set(years)) == len(texts) else _ranks(list(zip(years, *varying, strict=True)))


def _ranks(keys: Sequence[Sequence[float]]) -> list[float]:
    ordered = sorted(map(tuple, keys))
    return [ordered.index(tuple(key)) + 1.0 for key in keys]
