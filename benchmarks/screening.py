"""Does screening leave sound tables alone? Generated tables with independent rows, no drift and no leak.

python benchmarks/screening.py [--tables 300] [--first-seed 0]
"""

import argparse
import time
from datetime import date

import numpy as np
import polars as pl

import netgain
from netgain.api.inputs import Input
from netgain.evaluation.screening import screen

Rng = np.random.Generator
Feature = tuple[dict[str, pl.Series], np.ndarray]  # its columns, and what the outcome may depend on
MOST_FLAGGED = 0.01
CATEGORIES = ("merchant", "store_id", "product", "branch", "postcode", "occupation", "v7", "make", "segment")
NUMBERS = ("x", "customer_age", "account_balance", "days_since_order", "time_on_site", "score", "tenure")


def as_dates(first: date, days: np.ndarray) -> pl.Series:
    return (pl.Series(days, dtype=pl.Int32) + (first - date(1970, 1, 1)).days).cast(pl.Date)


def number(rng: Rng, rows: int) -> Feature:
    z, name = rng.normal(size=rows), str(rng.choice(NUMBERS))
    values = [z, z.round(1), (45 + 12 * z).astype(int), (3 + z).round().clip(1, 5)][rng.integers(4)]
    return {name: pl.Series(values)}, np.abs(z) if rng.random() < 0.2 else z


def rounded_amount(rng: Rng, rows: int) -> Feature:
    amount = rng.lognormal(6, 1, rows).round(rng.integers(-2, 3))
    derived = {"fee": pl.Series(0.02 * amount), "is_large": pl.Series(amount > 900)}
    return {"income": pl.Series(amount)} | (derived if rng.random() < 0.3 else {}), np.log1p(amount)


def count(rng: Rng, rows: int) -> Feature:
    values = rng.poisson(rng.choice([0.1, 1, 5, 40]), rows)
    return {str(rng.choice(["visits", "accounts", "calls_per_customer"])): pl.Series(values)}, values


def flag(rng: Rng, rows: int) -> Feature:
    values = rng.random(rows) < rng.uniform(0.05, 0.6)
    return {f"flag{rng.integers(9)}": pl.Series(values)}, values


def sparse(rng: Rng, rows: int) -> Feature:
    is_filled, values = rng.random(rows) < rng.uniform(0.03, 0.7), rng.lognormal(3, 1, rows).round(1)
    column = pl.Series(np.where(is_filled, values, rng.choice([0, np.nan]))).fill_nan(None)
    return {f"sparse{rng.integers(9)}": column}, is_filled * np.log1p(values)


def category(rng: Rng, rows: int) -> Feature:
    levels, name = int(np.exp(rng.uniform(np.log(2), np.log(rows / 5)))), str(rng.choice(CATEGORIES))
    shares = rng.dirichlet(np.full(levels, rng.choice([0.5, 5])))
    level = rng.choice(levels, rows, p=shares)
    columns = {name: pl.Series(level if rng.random() < 0.3 else [f"k{k}" for k in level])}
    if name in CATEGORIES[:5] and rng.random() < 0.5:  # as from a join with a table of products or places
        columns[f"{name}_size"] = pl.Series(rng.lognormal(3, 1, levels).round(2)[level])
        columns[f"{name}_rating"] = pl.Series(rng.integers(1, 50, levels)[level])
    return columns, rng.normal(size=levels)[level]


def personal_date(rng: Rng, rows: int) -> Feature:
    name, years = [("birth_date", 60), ("dob", 60), ("geboren", 60), ("signup_date", 6)][rng.integers(4)]
    days = rng.integers(365 * years, size=rows)
    return {name: as_dates(date(2005 - years, 1, 1), days)}, days


def calendar(rng: Rng, rows: int) -> Feature:
    """The time of the event, where only the weekday or the hour matters."""
    days, hours = rng.integers(730, size=rows), rng.integers(24, size=rows)
    days = np.sort(days) if rng.random() < 0.5 else days
    when = {"date": as_dates(date(2023, 1, 2), days)} if rng.random() < 0.6 else {"day": pl.Series(days)}
    return when | {"hour": pl.Series(hours)}, 1.0 * (hours < 6) + 0.3 * (days % 7 > 4)


def clean_table(seed: int) -> tuple[pl.DataFrame, netgain.Case]:
    rng = np.random.default_rng(seed)
    rows, outcomes = int(100 * 200 ** rng.random()), rng.choice([0, 2, 2, 2, 3, 4, 5])
    kinds = [number, number, rounded_amount, count, flag, sparse, category, category, personal_date, calendar]
    columns, signal = {"amount": pl.Series(rng.lognormal(4, 1, rows).round(2))}, np.zeros(rows)
    for kind in rng.choice(len(kinds), rng.integers(2, 16)):
        made, effect = kinds[kind](rng, rows)
        if not made.keys() & columns.keys():
            columns |= made
            strength = rng.choice([0, 0.2, 0.7, 2], p=[0.3, 0.3, 0.3, 0.1]) * rng.choice([-1, 1])
            signal += strength * (effect - effect.mean()) / (effect.std() or 1)
    latent = signal + rng.logistic(size=rows)
    if not outcomes:
        quantity = {"name": "order", "min": 0, "gain": "3 * min(order, y) - order"}
        sold = rng.poisson(rng.choice([1, 30]) * np.exp(0.4 * latent / latent.std()))
        return pl.DataFrame(columns | {"y": sold}), netgain.Case(outcome="y", quantity=quantity)
    rare = max(rng.choice([0.005, 0.03, 0.15, 1 / outcomes]), 5 / rows)
    y = np.searchsorted(np.quantile(latent, np.linspace(0, 1 - rare, outcomes)[1:]), latent)
    gain = {"act": {k: f"{1 - 2 * k} * amount" for k in range(outcomes)}, "wait": 0}
    return pl.DataFrame(columns | {"y": y}), netgain.Case(outcome="y", gain=gain)


def find_complaints(seed: int) -> list[str]:
    """Every refusal, lost feature, grouping or change of split. Each is a false alarm."""
    table, rows, _ = Input.open(*clean_table(seed), None).load(features=True)
    try:
        return [check.cause for check in screen(table, rows).checks]
    except netgain.InputError as error:
        return [str(error)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=0)
    given, start, flagged = parser.parse_args(), time.process_time(), 0
    for seed in range(given.first_seed, given.first_seed + given.tables):
        if complaints := find_complaints(seed):
            flagged += 1
            print(f"Seed {seed}: {' '.join(complaints)}")
    print(f"{flagged} of {given.tables} tables were flagged; the target is at most {MOST_FLAGGED:.0%}.")
    print(f"{time.process_time() - start:.0f} s")
