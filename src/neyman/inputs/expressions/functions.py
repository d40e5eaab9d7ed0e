"""Arithmetic, and the only functions that an expression may call. None can reach a file or the network."""

import ast
from collections.abc import Sequence
from dataclasses import replace
from string import Formatter

from neyman.errors import InputError, counted, suggest
from neyman.inputs.expressions.syntax import SHIFTS
from neyman.inputs.expressions.terms import Term, literal
from neyman.periods import MONTHS_IN, Span

SIGNS: dict[type[ast.operator], str] = {
    ast.Add: "({} + {})",
    ast.Sub: "({} - {})",
    ast.Mult: "({} * {})",
    ast.Div: "({} / {})",
    ast.Pow: "pow({}, {})",
    ast.Mod: "(({0} % {1} + {1}) % {1})",
}
OF_NUMBERS = {name: f"{name}({{0}})" for name in ("ln", "log10", "log2", "exp", "sqrt", "asinh", "abs", "sign")}
OF_NUMBERS |= {
    "log": "ln({0})",
    "log1p": "ln(1 + {0})",
    "floor": "floor({0})",
    "ceil": "ceil({0})",
    "round": "round({0}, CAST({1} AS INTEGER))",
    "pow": "pow({0}, {1})",
    "power": "pow({0}, {1})",
    "nullif": "nullif({0}, {1})",
}
OF_NUMBERS |= dict.fromkeys(("min", "least"), "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END")
OF_NUMBERS |= dict.fromkeys(("max", "greatest"), "CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END")
OF_TIME = {"year": "year", "quarter": "quarter", "month": "month", "day": "day", "weekday": "isodow", "hour": "hour"}
CHOOSING = ("if", "coalesce", "nullif")
"""With one of these, a missing result may be meant."""
EVERY_FUNCTION = sorted({*OF_NUMBERS, *OF_TIME, *CHOOSING, *SHIFTS})


def arithmetic(left: Term, sign: ast.operator, right: Term) -> Term:
    if type(sign) not in SIGNS:
        raise InputError("The signs of arithmetic are +, -, *, /, ^ and %.")
    if isinstance(sign, ast.Add) and right.kind == "time":
        left, right = right, left
    if left.kind == "time" and isinstance(sign, ast.Sub) and right.kind == "time":
        return _elapsed(left, right)
    if left.kind == "time" and isinstance(sign, ast.Add | ast.Sub):
        return _moved(left, right, 1 if isinstance(sign, ast.Add) else -1)
    return Term(SIGNS[type(sign)].format(left.as_number(), right.as_number()), "number")


def _unit(time: Term) -> str:
    return time.column.reading.unit if time.column else getattr(time.constant, "unit", "day")


def _elapsed(later: Term, earlier: Term) -> Term:
    """In days, or in periods if both are periods of one kind."""
    zoned = bool(later.in_utc and earlier.in_utc)
    days = f"({later.in_utc} - {earlier.in_utc})" if zoned else f"({later.sql} - {earlier.sql})"
    lengths = {str(unit): months * 365.25 / 12 for unit, months in MONTHS_IN.items()}
    length = (lengths | {"week": 7, "stata_week": 365.25 / 52}).get(_unit(later))
    return Term(f"round({days} / {length})" if length and _unit(later) == _unit(earlier) else days, "number")


def _moved(time: Term, days: Term, direction: int) -> Term:
    if _unit(time) != "day":
        raise InputError(f"Only a date can be moved by a number of days, but {time.name} is a period.")
    if isinstance(span := time.constant, Span) and isinstance(days.constant, int | float):
        moved = literal(Span(span.start + direction * days.constant, span.end + direction * days.constant))
        return replace(moved, in_utc=time.in_utc and moved.sql)
    step = f"{direction} * {days.finite()}"
    return Term(f"({time.sql} + {step})", "time", in_utc=time.in_utc and f"({time.in_utc} + {step})")


def call(name: str, arguments: Sequence[Term]) -> Term:
    if name in OF_TIME:
        _require_count(name, arguments, 1)
        if arguments[0].kind != "time":
            raise InputError(f"{name}() takes a date or a period, but {arguments[0].name} is none.")
        moment = f"make_timestamp(CAST({arguments[0].sql} * 86400e3 AS BIGINT) * 1000)"
        return Term(f"CAST({OF_TIME[name]}({moment}) AS DOUBLE)", "number")
    if name in OF_NUMBERS:
        arguments = [*arguments, literal(0)] if name == "round" and len(arguments) == 1 else arguments
        _require_count(name, arguments, len({field for _, field, _, _ in Formatter().parse(OF_NUMBERS[name]) if field}))
        return Term(OF_NUMBERS[name].format(*(argument.finite() for argument in arguments)), "number")
    if name in CHOOSING and len(arguments) >= 2:
        return _first_known(arguments) if name == "coalesce" else _by_case(arguments)
    if name in CHOOSING:
        raise InputError(f"{name}() takes at least 2 arguments.")
    raise InputError(f"There is no function '{name}'. {suggest(name, EVERY_FUNCTION, most=len(EVERY_FUNCTION))}")


def _require_count(name: str, arguments: Sequence[Term], count: int) -> None:
    if len(arguments) != count:
        raise InputError(f"{name}() takes {counted(count, 'argument')}, found {len(arguments)}.")


def _alike(choices: Sequence[Term]) -> tuple[list[str], Term]:
    """The SQL of values that one result is chosen from, and a term of their common kind."""
    kinds = {choice.kind for choice in choices} - {"null"}
    if kinds <= {"number", "condition"}:
        return [choice.finite() for choice in choices], Term("", "number")
    if len(kinds) > 1:
        raise InputError(f"The values to choose from must be of one kind, but are: {', '.join(sorted(kinds))}.")
    return [choice.sql for choice in choices], Term("", kinds.pop())


def _first_known(choices: Sequence[Term]) -> Term:
    values, result = _alike(choices)
    return replace(result, sql=f"coalesce({', '.join(values)})")


def _by_case(arguments: Sequence[Term]) -> Term:
    """Conditions and their values in turn, and last the value otherwise. An unknown condition gives no value."""
    arguments = [*arguments, literal(None)] if len(arguments) % 2 == 0 else arguments
    values, result = _alike([*arguments[1::2], arguments[-1]])
    conditions = [condition.as_condition() for condition in arguments[:-1:2]]
    cases = "".join(f" WHEN {condition} THEN {value}" for condition, value in zip(conditions, values, strict=False))
    return replace(result, sql=f"CASE{cases} WHEN NOT ({' OR '.join(conditions)}) THEN {values[-1]} END")
