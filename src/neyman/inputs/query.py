"""The text of a query: that it is one SELECT, and where `{date}` stands in it."""

import datetime
from itertools import pairwise

import sqlglot
from sqlglot import TokenType, exp

from neyman.errors import InputError

DIALECTS = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "tsql"}
"""Those that sqlglot and SQLAlchemy name differently."""
OPENINGS = (TokenType.SELECT, TokenType.WITH, TokenType.FROM, TokenType.L_PAREN)
FORBIDDEN = (TokenType.SEMICOLON, TokenType.INTO, TokenType.UPDATE, TokenType.DELETE)


def around_dates(query: str, database: str, date: datetime.date | None) -> list[str]:
    """The pieces of the query between which the run's day is bound. `'{date}'` and `DATE '{date}'` count as `{date}`.

    Only its words are looked at, so that no valid query is refused for a grammar that sqlglot lacks.
    """
    dialect = sqlglot.Dialect.get(DIALECTS.get(database, database)) or sqlglot.Dialect
    tokens = dialect().tokenize(query)
    while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        tokens.pop()
    if not tokens or tokens[0].token_type not in OPENINGS or any(token.token_type in FORBIDDEN for token in tokens):
        raise InputError("query: Give one SELECT statement, which changes nothing.")
    pieces, start = [], 0
    for before, token in pairwise(tokens):
        quoted = token.token_type is TokenType.STRING
        if token.text == "{date}" if quoted else query.startswith("{date}", token.start):
            pieces.append(
                query[start : before.start if quoted and before.token_type is TokenType.DATE else token.start]
            )
            start = token.end + 1 if quoted else token.start + len("{date}")
        elif (quoted and "{date" in token.text) or query.startswith("{date:%", token.start):
            raise InputError("query: `{date}` is a parameter, so it must stand alone. Format it with SQL's functions.")
    if pieces and date is None:
        raise InputError("query: `{date}` needs the key `date` here.")
    return [*pieces, query[start : tokens[-1].end + 1]]


def require_no_date_arithmetic(query: str) -> None:
    """SQLite keeps a date as text, and takes '2024-03-01' - 28 for 2024 - 28."""
    tree = sqlglot.parse_one(query, "sqlite", error_level=sqlglot.ErrorLevel.IGNORE)
    for parameter in tree.find_all(exp.Placeholder):
        user = parameter.parent
        while isinstance(user, exp.Paren | exp.Date | exp.Datetime) or (
            isinstance(user, exp.Anonymous) and user.name.lower() in ("date", "datetime")
        ):
            user = user.parent
        if isinstance(user, exp.Add | exp.Sub) or (
            isinstance(user, exp.Cast) and not user.to.is_type(*exp.DataType.TEXT_TYPES)
        ):
            raise InputError("query: SQLite would take `{date}` for its year there. Write date({date}, '-28 days').")
