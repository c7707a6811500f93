"""Do intervals and promises hold where actions hide or change outcomes? Seeded simulations with a known truth.

python benchmarks/history.py [--draws 1000] [--first-seed 0] [--only NAME]
"""

import argparse
import time
from functools import cache

import numpy as np
import polars as pl

import netgain

POPULATION = 2_000_000
LEND = {"lend": {0: "0.2 * amount", 1: "-0.8 * amount"}, "refuse": 0}
MAIL = {"skip": {0: 0, 1: "worth"}, "mail": {0: -1, 1: "worth - 1"}}


def expit(logit):
    return 1 / (1 + np.exp(-logit))


def applicants(rng, rows):
    """`p` is the true chance of default. Today's `points` see one of its causes, and `score` sees two."""
    x, z, hidden = rng.normal(size=(3, rows))
    p = expit(-1.8 + x + 0.8 * z + 0.6 * (np.abs(z) > 1.2) + 0.5 * hidden)
    columns = {"x": x, "z": z, "amount": rng.lognormal(4, 0.7, rows), "score": expit(-1.6 + x + 0.8 * z)}
    table = pl.DataFrame(columns | {"p": p, "bad": (rng.random(rows) < p).astype(int)})
    return table.with_columns(old=np.where(x + 0.5 * hidden < 0.2, "lend", "refuse"))


def worth_of_lending(table):
    return ((0.2 - table["p"]) * table["amount"]).to_numpy()


def lend_and_explore(rng, table, share):
    """The log of today's practice, with this share of its refusals lent to."""
    is_refused = (table["old"] == "refuse").to_numpy()
    is_explored = is_refused & (rng.random(table.height) < share)
    is_lent = ~is_refused | is_explored
    return table.drop("p").with_columns(
        taken=np.where(is_lent, "lend", "refuse"),
        chance=np.where(is_explored, share, 1 - share * is_refused),
        bad=pl.when(pl.Series(is_lent)).then("bad"),
    )


def customers(rng, rows, *, confounded=False, varies=True):
    """A mailing raises the chance of buying by `effect`. Confounded, likely buyers were mailed more often."""
    x, z, w = rng.normal(size=(3, rows))
    base = expit(-2.4 + 0.7 * z + 0.4 * np.abs(w)) * 0.8
    effect = 0.1 * expit(3 * x) if varies else np.full(rows, 0.05)
    chance = 0.1 + 0.8 * expit(1.5 * z + x) if confounded else np.full(rows, 0.5)
    is_mailed = rng.random(rows) < chance
    columns = {"x": x, "z": z, "w": w, "uplift": effect + 0.02 * rng.normal(size=rows), "effect": effect}
    return pl.DataFrame(columns).with_columns(
        taken=np.where(is_mailed, "mail", "skip"),
        chance=np.where(is_mailed, chance, 1 - chance),
        bought=(rng.random(rows) < base + effect * is_mailed).astype(int),
    )


def mailing(confounded=False, **changes):
    history = {"action": "taken", "changes": True} | (
        {"propensity": "chance"} if confounded else {"randomised": True}
    )
    keys = {"outcome": "bought", "assumptions": {"worth": 20}, "gain": MAIL, "history": history}
    return netgain.Case(**keys | changes)


def lending(**changes):
    history = {"action": "taken", "propensity": "chance", "hides": "refuse"}
    keys = {"outcome": "bad", "baseline": {"column": "old"}, "gain": LEND, "history": history}
    return netgain.Case(**keys | changes)


@cache
def true_uplift(study):
    """For one row, worked out without netgain."""
    rng = np.random.default_rng(2**30)
    if study == "loans":
        table = applicants(rng, POPULATION)
        return np.mean(
            worth_of_lending(table) * ((table["score"] < 0.2).cast(int) - (table["old"] == "lend")).to_numpy()
        )
    table = customers(rng, POPULATION)
    return ((20 * table["effect"] - 1) * (table["uplift"] >= 0.05)).mean()


def covers(result, truth):
    """The first candidate's plain interval. The summary has it too, but takes ten times as long."""
    selection = result._comparison.selection
    low, high = selection.estimates.intervals()
    return low[0] <= truth * selection.rows <= high[0]


def covers_mailing(seed, confounded=False):
    table, case = (
        customers(np.random.default_rng(seed), 10_000, confounded=confounded),
        mailing(confounded, baseline="skip"),
    )
    result = netgain.evaluate(table.drop("effect"), case, scores="uplift", rules=0.05, seed=seed)
    return covers(result, true_uplift("mail"))


def covers_loans(seed):
    rng = np.random.default_rng(seed)
    table = lend_and_explore(rng, applicants(rng, 5_000), 0.02)
    result = netgain.evaluate(table, lending(), scores="score", rules=0.2, seed=seed)
    return covers(result, true_uplift("loans"))


def adopts_targeting(seed):
    """Every customer is moved alike, and mailing just breaks even, so that any targeting is as good as none."""
    table = customers(np.random.default_rng(seed), 4_000, varies=False).select(
        "x", "z", "w", "taken", "bought"
    )
    return netgain.compare(table, mailing(), folds=3, repeats=1, seed=seed).verdict.decision == "adopt"


def keeps_promises(seed):
    """Five cycles, each fitted on the last one's log. For each: whether the promise's lower limit held."""
    rng = np.random.default_rng(seed)
    case = netgain.Case(outcome="bad", baseline={"column": "old"}, gain=LEND, history={"hides": "refuse"})
    log = lend_and_explore(rng, applicants(rng, 5_000), 0.02).rename(
        {"taken": "action", "chance": "propensity"}
    )
    held = []
    for cycle in range(5):
        policy = netgain.fit(log.drop("score"), case, seed=seed)
        future = applicants(rng, 100_000)
        change = (policy.decide(future)["action"] == "lend").cast(int) - (future["old"] == "lend")
        held.append(policy.promise.uplift_low <= np.mean(worth_of_lending(future) * change.to_numpy()))
        log = policy.decide(applicants(rng, 5_000).drop("p"), explore=0.02, seed=cycle)
        log = log.with_columns(bad=pl.when(pl.col("action") == "lend").then("bad"))
    return held


STUDIES = {
    "ab-test": ("Covered: an A/B test of 10,000 rows", covers_mailing, 1),
    "confounded": ("Covered: confounded logging", lambda seed: covers_mailing(seed, True), 1),
    "loans": ("Covered: 5,000 loans, with 2% of refusals explored", covers_loans, 1),
    "no-difference": ("Targeting adopted, with no difference in effects", adopts_targeting, 1),
    "cycles": ("The promise's lower limit held, in each of five cycles", keeps_promises, 0.05),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1_000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", choices=STUDIES, nargs="*")
    given = parser.parse_args()
    for key in given.only or STUDIES:
        (title, study, share), start = STUDIES[key], time.perf_counter()
        seeds = range(given.first_seed, given.first_seed + round(given.draws * share))
        rates = np.atleast_1d(np.mean([study(seed) for seed in seeds], axis=0))
        figures = ", ".join(f"{rate:.1%}" for rate in rates)
        print(f"{title}: {figures} of {len(seeds):,} draws ({time.perf_counter() - start:.0f} s)", flush=True)
