"""What a candidate does, in a few figures: how often it takes each action, and in which groups of rows."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from netgain.arrays import Flags, Floats
from netgain.evaluation.column_names import has_word, names_a_person, names_an_id
from netgain.evaluation.ledger import Ledger
from netgain.evaluation.purchases import measure_bill
from netgain.summary import schema
from netgain.summary.action import pick_subjects

SAMPLED_LINES, MOST_COLUMNS, MOST_TRAITS = 5_000, 60, 3
FEWEST_ROWS, MOST_LEVELS = 30, 50  # a smaller group, or a level among more, may be one person
LEAST_EXPLAINED = 0.02  # of the variance of what is done
LEAST_CONTRAST = 0.3  # standard deviations between a group and all rows
CUTS = (0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97)


def describe_plan(ledger: Ledger) -> schema.Plan:
    rows, case = ledger.held_out.counted, ledger.held_out.case
    share, both = rows.weight / (rows.total_weight or 1), (ledger.actions, ledger.baseline_actions)
    plan: schema.Plan = {"actions": {}, "baseline_actions": {}}
    if case.actions:
        shares = (np.bincount(each, share, len(case.actions)).tolist() for each in both)
        plan["actions"], plan["baseline_actions"] = (dict(zip(case.actions, s, strict=True)) for s in shares)
    elif ledger.has_exact_actions and rows.total_weight:
        spreads = (np.quantile(each, [0.1, 0.9], weights=share, method="inverted_cdf") for each in both)
        plan["usual"], plan["baseline_usual"] = (each.tolist() for each in spreads)
    if case.sources:
        plan["consulted"] = measure_bill(ledger)["consulted"]
    return plan


def find_traits(
    ledger: Ledger, plan: schema.Plan, table: pl.DataFrame, features: Sequence[str]
) -> list[schema.Trait]:
    """The groups in which it acts most (or least), by forward selection of one-column splits.

    Only columns that are known when deciding are read: screened features, and the amounts in the payoff.
    """
    case, lines = ledger.held_out.case, ledger.held_out.counted
    subjects, is_bought = pick_subjects(plan, case.to_dict())
    if is_bought and ledger.purchases is not None:
        done = ledger.purchases[:, [*case.sources].index(subjects[0])] > 0
    else:
        done = ledger.actions == case.actions.index(subjects[0]) if subjects else ledger.actions
    if case.actions and not subjects:
        return []
    index = np.random.default_rng(0).choice(lines.size, min(lines.size, SAMPLED_LINES), replace=False)
    sample = lines.take(index)
    values, weight = done[index].astype(float), sample.weight / (sample.total_weight or 1)
    unsafe = {*case.columns.known_later, *case.paid_columns, case.columns.group, case.columns.time}
    names = [n for n in dict.fromkeys([*case.payoff_columns, *features]) if n in table and n not in unsafe]
    fewest = FEWEST_ROWS * max(1, len(index) / ledger.held_out.size)  # with repeats, a row has several lines
    groups = [
        (name, test, flags)
        for name in names[:MOST_COLUMNS]
        for test, flags in _list_groups(table[name].gather(np.asarray(sample.position)))
        if fewest <= flags.sum() and 0.02 <= weight @ flags <= 0.8
    ]
    # Where most rows get the action, it is the exceptions that are worth describing. A quantity varies both ways.
    sides = (1, -1) if not subjects else (-1,) if weight @ values > 0.5 else (1,)
    residuals = values - weight @ values
    variance = float(weight @ residuals**2)
    found: list[schema.Trait] = []
    while groups and len(found) < MOST_TRAITS:
        explained = [_explain(flags, residuals, weight, sides) for _, _, flags in groups]
        name, test, flags = groups[int(np.argmax(explained))]
        if max(explained) < max(LEAST_EXPLAINED * variance, 1e-18):
            break
        share = float(weight @ flags)
        mean = float((weight * values) @ flags / share)
        if max(side * (mean - weight @ values) for side in sides) > LEAST_CONTRAST * variance**0.5:
            found.append({"column": name, "test": test, "share": share, "mean": mean})
        residuals = residuals - (weight * residuals) @ flags / share * (flags - share) / (1 - share)
        groups = [group for group in groups if group[0] != name or not (group[2] & flags).any()]
    return found


def _explain(flags: Flags, residuals: Floats, weight: Floats, sides: Sequence[int]) -> float:
    """The variance between a group and the rest, if it lies on one of these sides of them."""
    share, excess = float(weight @ flags), float((weight * residuals) @ flags)
    return max(0, *(side * excess for side in sides)) ** 2 / (share * (1 - share))


def _list_groups(column: pl.Series) -> Iterator[tuple[str, Flags]]:
    if names_a_person(column.name) or names_an_id(column.name) or has_word(column.name, "(sur)?name"):
        return
    if column.dtype.is_numeric() and column.n_unique() > 2:
        values = column.cast(pl.Float64).to_numpy()
        known = values[np.isfinite(values)]
        cuts = np.quantile(known, CUTS, method="lower") if len(known) else ()
        for cut in sorted({float(f"{cut:.2g}") for cut in cuts}):
            yield f"over {cut:,.10g}", values > cut
            yield f"{cut:,.10g} or less", values <= cut
    elif column.dtype.is_numeric() or column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean):
        text = column.cast(pl.String)
        for level in text.drop_nulls().unique().sort() if text.n_unique() <= MOST_LEVELS else ():
            yield level.removesuffix(".0"), text.eq_missing(level).to_numpy()
