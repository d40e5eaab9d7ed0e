"""What a column's name suggests about the whole numbers in it. The words are English."""

import re
from typing import Literal

Hint = Literal["code", "group", "amount", ""]
_WORDS: dict[Hint, str] = {
    "code": "id ids uid code codes zip zip3 zip5 zipcode postcode postal fips sku upc ean naics sic nace isco icd icd9",
    "amount": "age ages year years yr yrs educ education schooling grade exper experience tenure count counts total "
    "n kids children size pop population income wage salary price sales revenue amount value score rating rank days "
    "weeks months hours minutes visits orders purchases qty quantity units dose time duration distance weight height",
    "group": "region state county country city town district province municipality village area zone tract site store "
    "shop branch firm company plant product item brand sku school hospital clinic judge industry sector occupation "
    "occ race ethnicity religion marital category type group segment channel department team stratum block batch",
}
_HINT_OF_WORD = {word: hint for hint, words in reversed(_WORDS.items()) for word in words.split()}
_NUMBERING = ("no", "nr", "num", "number", "key")


def hint_of(name: str) -> Hint:
    """A code is surely a label, as `store_id` is. A group, such as `region`, is likely one."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+\d*|[A-Z]+(?![a-z])\d*", name)]
    hints = [_HINT_OF_WORD.get(word, "") for word in words]
    if not words or words[0] in ("n", "num", "number", "no", "nr"):
        return "amount" if words else ""
    if hints[-1] == "code" or words[0] == "id" or (words[-1] in _NUMBERING and "group" in hints):
        return "code"
    if len(words) == 1 and _HINT_OF_WORD.get(re.sub("(id|code)$", "", words[0]), "") == "group" != hints[0]:
        return "code"
    if "amount" in hints:
        return "" if hints[-1] == "group" else "amount"  # an age group is in order, and a sales area is not
    return "group" if hints[-1] == "group" else ""
