"""A commented case file to start from, filled in with a table's own column names."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from jinja2 import Environment, FileSystemLoader

from netgain.api import role_guessing as guess
from netgain.api.history_guessing import guess_experiment, guess_hiding
from netgain.api.inputs import Data
from netgain.api.role_guessing import MAX_LEVELS
from netgain.case import messages
from netgain.case.columns import to_time
from netgain.case.rows import Rows
from netgain.errors import InputError, find, listing, plain, suggest
from netgain.evaluation.sold_out import find_stock_column
from netgain.files.readers import Needs, Reading, read_table
from netgain.files.sources import open_source
from netgain.formatting import count
from netgain.inputs.series import find_series_columns

MAX_CORRELATED = 4
REASONS = {"id-feature": "looks like an id", "leaky-feature": "gives the outcome away"}


@dataclass(frozen=True)
class Keywords:
    """Words that give away a column's role. An outcome is an "event" or not, one of some "levels", or a "number"."""

    kind: str
    outcome: tuple[str, ...]
    amounts: dict[str, tuple[str, ...]] = field(default_factory=dict)


AMOUNT = r"amount|amt|amnt"
TEMPLATES = {
    "fraud": Keywords("event", (r"\w*fraud\w*|chargeback|scam",), {"amount": (AMOUNT, r"value|total|price")}),
    "credit": Keywords(
        "event",
        (r"default\w*|bad|delinquen\w+|charged? ?off|repaid|loan status",),
        {"amount": (rf"(loan|credit) ({AMOUNT})", r"principal|exposure|credit line", AMOUNT, r"limit")},
    ),
    "churn": Keywords(
        "event",
        (r"churn\w*|attrit\w+|exited|left|leaves|cancel\w*|retained|renewed",),
        {
            "amount": (r"lifetime value|c?ltv|clv|customer value",),
            "monthly": (r"monthly (charge|fee|bill|revenue)s?|mrr|arpu",),
        },
    ),
    "marketing": Keywords(
        "event",
        (r"respon\w+|conver\w+|subscri\w+|purchased|bought|donated|clicked|success\w*",),
        {"amount": (r"(order|basket|customer|lifetime) value|c?ltv|clv",)},
    ),
    "triage": Keywords("levels", (r"severity|triage|acuity|urgency|priority", r"risk|level|health")),
    "perishables": Keywords(
        "number",
        (r"demand", r"sold|sales", r"units|quantity|qty"),
        {"price": (r"^(unit |selling |sale |retail )?price$",), "cost": (r"^(unit |purchase )?cost$",)},
    ),
}
TREATMENTS = {
    "churn": ["offer", "discount"],
    "marketing": ["contact", "mail", "promotion", "offer", "coupon"],
}
RECORDED_LATER = {
    "fraud": r"chargeback (date|amount|reason)|fraud (type|reason)|investigat\w+",
    "credit": r"recover\w+|written off|write off|default date",
    "churn": r"(churn|cancel\w*|exit) (date|reason|category)",
    "marketing": r"^(call )?duration$|(response|conversion) date",
    "triage": r"discharge\w*|disposition|length of stay|diagnosis",
    "perishables": r"revenue|sales|sold|unsold|waste\w*|leftovers?|profit",
}


def template(data: Data, name: str, *, outcome: str | None = None, reading: Reading | None = None) -> str:
    """The text of a case file for this table. It runs as it stands, with its guesses and placeholders marked.

    Args:
        name: fraud, credit, churn, marketing, triage or perishables.
        outcome: The column that says what really happened. By default it is guessed.

    >>> import netgain, tomllib
    >>> text = netgain.template(netgain.example().data, "marketing")
    >>> tomllib.loads(text)["outcomes"]
    {'ignores': 'no', 'responds': 'yes'}
    """
    if (known := find(name, TEMPLATES)) is None:
        raise InputError(f"There is no template {name!r}. {suggest(name, TEMPLATES)}")
    keywords, reading = TEMPLATES[known], reading or Reading()
    given = frozenset([outcome] if outcome is not None else [])
    needs = Needs(numbers=given) if keywords.kind == "number" else Needs(labels=given)
    table = read_table(source := open_source(data, reading), needs, reading).frame
    if table.is_empty():
        raise messages.no_rows()
    # A case can't name one of several columns with the same heading.
    nameable = [name for name in table.columns if list(source.header).count(name) == 1]
    column = _guess_outcome(table, nameable, keywords) if outcome is None else outcome
    history = guess_hiding(table, nameable, column) if keywords.kind == "event" and known != "churn" else None
    if history is None and known in TREATMENTS:
        history = guess_experiment(table, nameable, column, TREATMENTS[known])
    if history:
        table = table.drop(history.column)
        table = table if history.is_experiment else table.drop_nulls(column)
        nameable.remove(history.column)
    context = _build_context(table, nameable, column, known)
    later = (name for name in (history.later if history else ()) if name != context["later"])
    context["ignore"] |= dict.fromkeys(later, "differs between the arms, so it came after the action")
    taken = {plain(name) for name in source.names}

    def free(word: str) -> str:
        """An assumption may not have the name of a column."""
        return free(f"assumed_{word}") if word in taken else word

    folder = Path(__file__).parents[1] / "examples" / "templates"
    jinja = Environment(loader=FileSystemLoader(folder), trim_blocks=True, keep_trailing_newline=True)
    jinja.filters |= {"quoted": _to_toml, "term": _quote_column, "spelled": _to_toml}
    page = jinja.get_template(f"{known}.toml.jinja")
    return page.render(
        context, history=history, free=free, unit=guess.guess_currency(source), is_guessed=outcome is None
    )


def _guess_outcome(table: pl.DataFrame, names: list[str], keywords: Keywords) -> str:
    """The one suitable column that is named like an outcome, or else the last one if it is a yes or no."""

    def suits(column: pl.Series) -> bool:
        values = column.drop_nulls().n_unique()
        if keywords.kind == "number":
            return column.dtype.is_numeric() and values > 2
        return 2 <= values <= MAX_LEVELS

    suitable = [name for name in names if suits(table[name])]
    flags = [name for name in suitable if table[name].drop_nulls().n_unique() == 2]
    likely = flags if keywords.kind == "event" and flags else suitable
    found = guess.match_names(likely, *keywords.outcome, guess.ANY_OUTCOME)
    found = found or guess.match_names(suitable, guess.ANY_OUTCOME)
    if not found and keywords.kind == "event":
        found = [name for name in flags if name == table.columns[-1]]
    if len(found) == 1:
        return found[0]
    shape = "a number" if keywords.kind == "number" else f"2 to {MAX_LEVELS} values"
    offer = f"It could be {listing(found or likely, 20)}." if likely else f"No column has {shape}."
    raise InputError(
        f"Can't tell which column says what really happened. Name it with --outcome (outcome in Python). {offer}"
    )


def _count_levels(column: pl.Series, template: str) -> dict[str, int]:
    """The outcome's values with their counts, the event or the most severe last. A number has none."""
    keywords, values = TEMPLATES[template], column.drop_nulls().n_unique()
    if values < 2 or (keywords.kind != "number" and values > MAX_LEVELS):
        raise InputError(
            f"The outcome {column.name!r} has {count(values, 'different value')}, which doesn't suit the "
            f"template {template}. Name another column with --outcome."
        )
    if keywords.kind == "number":
        return {}
    counts = guess.count_values(column)
    if keywords.kind == "levels":
        return {level: counts[level] for level in guess.sort_by_severity(list(counts))}
    levels = guess.sort_positive_last(column.name, list(counts), keywords.outcome[0], template == "marketing")
    return {level: counts[level] for level in levels}


def _build_context(table: pl.DataFrame, names: list[str], outcome: str, template: str) -> dict[str, Any]:
    """The variables of a Jinja template, guessed from the columns `names` of the table."""
    keywords, counts = TEMPLATES[template], _count_levels(table[outcome], template)
    levels = list(counts)
    groups = [levels[:-1], levels[-1:]] if keywords.kind == "event" else [[level] for level in levels]
    rows = guess.bind_outcome(table, outcome, groups)
    unsafe = guess.find_unsafe(table, rows)
    leaks = [name for name in names if unsafe.get(name) == "leaky-feature"]
    others = [name for name in names if name != outcome and name not in leaks]
    usable = [name for name in names if "`" not in name and table[name].dtype.is_numeric()]
    numbers = [name for name in usable if name in others and guess.is_complete(table[name])]
    matches = {role: guess.match_names(numbers, *words) for role, words in keywords.amounts.items()}
    amounts = {role: found[0] for role, found in matches.items() if found}
    event_amounts = (name for name in usable if name in leaks and guess.is_event_amount(table[name], rows))
    later = next(event_amounts, None) if template == "marketing" else None
    time = guess.guess_timestamp(table, others)
    correlated = guess.find_correlated(table, (name for name in others if name not in unsafe), rows)
    ignore = {name: REASONS[code] for name, code in unsafe.items()}
    alongside = correlated if keywords.kind == "number" else []
    after = guess.find_later(table, others, RECORDED_LATER[template], alongside)
    ignore |= dict.fromkeys(after, "recorded after the decision")
    repeated = (name for name in unsafe if name not in leaks and table[name].n_unique() < 0.9 * table.height)
    ordering = _guess_ordering(table, others, rows, time) if keywords.kind == "number" else {}
    kept = (time, later, *amounts.values(), ordering.get("stock"), *ordering.get("series", ()))
    terms = {role: _quote_column(name) for role, name in amounts.items()}
    terms |= {role: f"max({terms[role]}, 0)" for role, name in amounts.items() if (table[name] < 0).any()}
    return {
        "outcome": outcome,
        "levels": levels,
        "counts": list(counts.values()),
        "is_whole": not (rows.outcome % 1).any(),
        "terms": terms,
        "later": later,
        "time": time,
        "ignore": {name: why for name, why in ignore.items() if name not in kept},
        "group": next(repeated, None),
        "telling": [name for name in correlated if name not in (*ignore, ordering.get("stock"))][
            :MAX_CORRELATED
        ],
        **ordering,
    }


def _guess_ordering(table: pl.DataFrame, names: list[str], rows: Rows, time: str | None) -> dict[str, Any]:
    """The column of stock, the series, and a lead of one step if each series has one row for each date."""
    stock = find_stock_column(table.select(names), rows.outcome)
    if stock and not (guess.is_complete(table[stock]) and (table[stock].to_numpy() >= rows.outcome).all()):
        stock = None
    if time is None or not table[time].dtype.is_temporal():
        return {"stock": stock}
    series = find_series_columns(table, time, [name for name in names if name != stock])
    step = np.median(np.diff(np.unique(to_time(table[time]))))
    is_complete = series or table[time].n_unique() == table.height
    return {"stock": stock, "series": series, "lead": max(1, min(int(step), 28)) if is_complete else None}


def _to_toml(value: str | list[str]) -> str:
    """Text, or a list of several texts, on one line. JSON's escapes are TOML's, but for DEL."""
    single = value[0] if isinstance(value, list) and len(value) == 1 else value
    return json.dumps(single, ensure_ascii=False).replace("\x7f", "\\u007f")


def _quote_column(name: str) -> str:
    """A column as a formula names it."""
    if "`" in name:
        raise InputError(f"A formula can't name the column {name!r}, since it has a backtick. Rename it.")
    return name if re.fullmatch(r"(?!(and|or|not)$)[A-Za-z_][A-Za-z0-9_]*", name) else f"`{name}`"
