"""Money on generated loans with many weakly informative categories of 30 to 300 levels: netgain beside CatBoost.

Each method is trained once on its defaults, and takes the action of the highest expected gain on 100,000 new rows.
The measure is the share of headroom, as in money.py. Seconds are CPU time. It needs `pip install catboost`.
"""

import argparse
from time import process_time
from typing import NamedTuple

import numpy as np
import polars as pl

import netgain

NEW_ROWS, MARGIN = 100_000, 0.25
CASE = netgain.Case(outcome="bad", gain={"lend": {0: f"{MARGIN} * amount", 1: "-amount"}, "refuse": 0})


class Design(NamedTuple):
    rows: int
    categories: int
    effect: float  # the standard deviation of a level's log-odds
    skew: float = 0.0  # a level's share of the rows falls as this power of its rank
    overlap: float = 0.0  # the chance that a category follows one hidden trait of the row
    interaction: float = 0.0  # the standard deviation of a number's slope between the levels of one category


DESIGNS = {
    "even": Design(10_000, 12, 0.25),
    "small": Design(3_000, 8, 0.35, skew=0.7),
    "faint": Design(20_000, 15, 0.12, skew=1.0),
    "entangled": Design(15_000, 10, 0.25, skew=0.7, overlap=0.5, interaction=0.5),
}


def generate(design, seed):
    """The rows to train on, the new rows, and the true chances of those."""
    rng, rows = np.random.default_rng(seed), design.rows + NEW_ROWS
    x, trait = rng.normal(size=(4, rows)), rng.random(rows)
    logit = -1.7 + 0.6 * x[0] + 0.4 * np.abs(x[1]) + 0.3 * x[2] * x[3] - 0.3
    columns = {f"x{n}": values for n, values in enumerate(x)} | {"amount": rng.lognormal(7, 0.6, rows)}
    for n, levels in enumerate(np.geomspace(30, 300, design.categories).round().astype(int)):
        shares = np.cumsum(np.arange(1, levels + 1) ** -design.skew)
        place = np.where(rng.random(rows) < design.overlap, trait, rng.random(rows))
        level = np.searchsorted(shares / shares[-1], place)
        logit += rng.normal(0, design.effect, levels)[level]
        logit += rng.normal(0, design.interaction, levels)[level] * x[0] if n == 0 else 0
        columns[f"c{n}"] = np.char.add("level ", level.astype(str))
    chance = 1 / (1 + np.exp(-logit))
    table = pl.DataFrame(columns | {"bad": (rng.random(rows) < chance).astype(int)})
    return table[: design.rows], table[design.rows :], chance[design.rows :]


def catboost(past, new):
    from catboost import CatBoostClassifier

    text = past.select(pl.col(pl.String)).columns
    model = CatBoostClassifier(cat_features=text, verbose=False, allow_writing_files=False)
    model.fit(past.drop("bad").to_pandas(), past["bad"].to_numpy())
    return model.predict_proba(new.to_pandas())[:, 1] < MARGIN / (1 + MARGIN)


def netgain_auto(past, new):
    return (netgain.fit(past, CASE).decide(new)["action"] == "lend").to_numpy()


METHODS = {"catboost": catboost, "netgain": netgain_auto}


def share_of_headroom(lends, amount, chance):
    """In expectation over the new rows' outcomes, which takes their luck out of the comparison."""
    gain = amount * (MARGIN * (1 - chance) - chance)
    single = max(gain.sum(), 0)
    return (gain @ lends - single) / (MARGIN * amount @ (1 - chance) - single)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=42)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    options = parser.parse_args()
    print("| Method |", " | ".join(DESIGNS), "| Seconds |\n" + "|---" * (len(DESIGNS) + 2) + "|")
    tables = [generate(design, options.seed) for design in DESIGNS.values()]
    for name in options.methods:
        start = process_time()
        shares = [
            share_of_headroom(METHODS[name](past, new.drop("bad")), new["amount"].to_numpy(), chance)
            for past, new, chance in tables
        ]
        print(
            f"| {name} |",
            *(f"{share:.3f} |" for share in shares),
            f"{process_time() - start:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
