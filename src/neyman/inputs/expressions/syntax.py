"""From an expression's text to a tree. Its words are respelt for Python's parser; it is never run as Python."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from neyman.errors import InputError

HELP = "Use arithmetic, comparisons, `in [...]`, `is null`, `and`, `or`, `not`, and `backticks` around an odd name."
MOST_SIGNS = 200
SHIFTS = {"lag": 1, "lead": -1}
TODAY = "today"
"""What the tree calls `{date}`."""
_TOKENS = re.compile(
    r"""(?P<today>'\{date\}'|"\{date\}"|\{date\})
      | (?:\b(?:date|timestamp)\s+(?='\d))? '(?P<single>(?:[^']|'')*)' | "(?P<double>[^"]*)"
      | (?P<unquoted>\d{4}-\d\d?-\d\d?(?:[T ]\d\d:\d\d(?::\d\d)?)?|\d{4}-?[qmwh]\d\d?|0\d+)(?![\w.])
      | (?P<number>\d[\w.]*) | `(?P<ticked>[^`]*)` | (?P<word>[^\W\d][\w.]*(?<!\.))(?P<called>\s*\()?
      | (?P<sign>&+|\|+|<>|!(?!=)|\^|\#|(?<![=!<>])=(?!=))""",
    re.VERBOSE | re.IGNORECASE,
)
_SIGNS = {"&": " and ", "|": " or ", "=": "==", "<": "!=", "^": "**", "#": "?", "!": " not "}
_WORDS = {"true": "True", "false": "False", "null": "None", "none": "None"}
_WORDS |= {word: word for word in ("and", "or", "not", "in", "is")}
_CASE = {"case": "f_if(", "when": ",", "then": ",", "else": ",", "end": ")"}


@dataclass(frozen=True)
class Expression:
    key: str
    """What its refusals begin with."""
    tree: ast.expr
    columns: Mapping[str, str]
    """By its name in the tree, each column that it reads."""

    @property
    def functions(self) -> set[str]:
        return {function_of(node) for node in ast.walk(self.tree) if isinstance(node, ast.Call)}

    @property
    def same_row_columns(self) -> set[str]:
        """Those that it reads outside any lag or lead."""
        waiting: list[ast.AST] = [self.tree]
        for node in waiting:
            if not (isinstance(node, ast.Call) and function_of(node) in SHIFTS):
                waiting += ast.iter_child_nodes(node)
        return {self.columns[node.id] for node in waiting if isinstance(node, ast.Name) and node.id in self.columns}

    def renamed(self, names: Mapping[str, str]) -> "Expression":
        return replace(self, columns={symbol: names[name] for symbol, name in self.columns.items()})


def function_of(call: ast.Call) -> str:
    return call.func.id.removeprefix("f_") if isinstance(call.func, ast.Name) else ""


def parse(key: str, text: str) -> Expression:
    """`x between a and b` becomes `x in a | b`, and `case when a then b else c end` becomes `if(a, b, c)`."""
    symbols: dict[str, str] = {}
    keywords = _WORDS | (_CASE if re.search(r"\bcase\s+when\b", text, re.IGNORECASE) else {})
    in_between = False

    def respelt(token: re.Match[str]) -> str:
        nonlocal in_between
        word, bracket = (token["word"] or "").lower(), token["called"] or ""
        if token["today"]:
            return TODAY
        if token["sign"] or token["number"]:
            return token["number"] or _SIGNS[token["sign"][0]]
        if word == "between" and re.match(r"\s*[-\w'\"`{(]", text[token.end("word") :]) and token.start():
            in_between = True
            return f" in {bracket}"
        if word == "and" and in_between:
            in_between = False
            return f" | {bracket}"
        if word in keywords:
            return f" {keywords[word]} {bracket}"
        if bracket:
            return f"f_{word}("
        if (name := token["word"] or token["ticked"]) is not None:
            return symbols.setdefault(name, f"c{len(symbols)}")
        return repr(token["unquoted"] or token["double"] or (token["single"] or "").replace("''", "'"))

    try:
        python = re.sub(r"f_if\(\s*,", "f_if(", _TOKENS.sub(respelt, text))
        tree = ast.parse(python.replace("\n", " ").strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"{key}: Cannot parse the expression. {HELP}") from None
    if sum(isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call) for node in ast.walk(tree)) > MOST_SIGNS:
        raise InputError(f"{key}: An expression may have at most {MOST_SIGNS} arithmetic signs, functions and `not`s.")
    return Expression(key, tree, {symbol: name for name, symbol in symbols.items()})
