"""Do intervals cover, and is `adopt` earned? Seeded simulations with a known truth.

python benchmarks/trust.py [--draws 1000]
"""

import argparse
import time
from collections.abc import Callable
from functools import cache

import numpy as np
import polars as pl

import netgain

FRAUD = {
    "outcome": "y",
    "baseline": "approve",
    "gain": {"approve": {0: "0.02 * amount", 1: "-0.98 * amount"}, "block": 0},
}
# Acting wins 1 or loses 1, so a coin toss that knows nothing has an uplift of exactly zero.
EVEN = netgain.Case(outcome="y", baseline="wait", gain={"wait": 0, "act": {0: -1, 1: 1}})
# Skipping a letter saves a little, and now and then loses a gift. Skipping at random breaks even.
MAIL = netgain.Case(outcome="y", baseline="mail", gain={"skip": 0, "mail": {0: -1, 1: 19}})
POPULATION = 4_000_000

Rng = np.random.Generator


def payments(rng: Rng, rows: int, *, offset=-3.0, sigma=0.8, group_size=1, scores=1) -> pl.DataFrame:
    """Each score sees the risk through noise of its own, so all are equally good."""
    group = np.arange(rows) // group_size
    shared = rng.normal(size=(2, group[-1] + 1))[:, group] * (group_size > 1)
    risk = offset + 1.5 * rng.normal(size=rows) + shared[0]
    columns = {f"s{k}": risk + rng.normal(size=rows) for k in range(scores)}
    amount = rng.lognormal(4 + 0.4 * shared[1], sigma)
    y = (rng.random(rows) < 1 / (1 + np.exp(-risk))).astype(int)
    return pl.DataFrame(columns | {"y": y, "amount": amount, "group": group})


@cache
def true_uplift(cutoff: float, **shape) -> float:
    """For one row, worked out without netgain from millions of rows."""
    table = payments(np.random.default_rng(2**30), POPULATION, **shape)
    saved = (pl.col("y") - 0.02) * (pl.col("s0") >= cutoff) * pl.col("amount")
    return table.select(saved.mean()).item()


def covers(rows: int, cutoff: float, scores: int = 1, **shape) -> Callable[[int], bool]:
    case = netgain.Case(**FRAUD, columns={"group": "group"} if "group_size" in shape else {})

    def draw(seed: int) -> bool:
        table = payments(np.random.default_rng(seed), rows, scores=scores, **shape)
        names = [f"s{k}" for k in range(scores)]
        verdict = netgain.evaluate(table, case, scores=names, rules=cutoff, seed=seed % 4).verdict
        return verdict.uplift_low <= rows * true_uplift(cutoff, **shape) <= verdict.uplift_high

    return draw


def adopts(table: Callable[[Rng], pl.DataFrame], case: netgain.Case) -> Callable[[int], bool]:
    def draw(seed: int) -> bool:
        data = table(np.random.default_rng(seed))
        names = data.drop("y").columns
        given = {"scores": names} if data[names[0]].dtype.is_float() else {"decisions": names}
        return netgain.evaluate(data, case, **given, seed=seed % 4).verdict.decision == "adopt"

    return draw


def tosses(noise: int, errors: float | None = None, rows: int = 2_500) -> Callable[[Rng], pl.DataFrame]:
    """Candidates that act on half of the rows. One may know enough to lead by `errors` standard errors."""

    def table(rng: Rng) -> pl.DataFrame:
        y = rng.integers(2, size=rows)
        acts = {f"noise{k}": rng.integers(2, size=rows) for k in range(noise)}
        if errors:
            mean = errors * np.sqrt(0.5 / (rows + errors**2))  # solves mean = errors * its standard error
            acts["real"] = np.where(rng.random(rows) < 0.5 + mean, y, 1 - y)
        return pl.DataFrame({"y": y} | {name: np.array(["wait", "act"])[act] for name, act in acts.items()})

    return table


def rare_skips(rng: Rng) -> pl.DataFrame:
    skips = {f"noise{k}": np.where(rng.random(400) < 0.1, "skip", "mail") for k in range(20)}
    return pl.DataFrame({"y": (rng.random(400) < 0.05).astype(int)} | skips)


def noise_scores(rng: Rng) -> pl.DataFrame:
    return pl.DataFrame({"y": rng.integers(2, size=500)} | {f"noise{k}": rng.random(500) for k in range(20)})


# name: one draw, then the least and the most share of draws that is acceptable
STUDIES = {
    "Covers: independent rows": (covers(2_000, -3.0), 0.93, 0.98),
    "Covers: 100 groups of 20 rows": (covers(2_000, -3.0, group_size=20), 0.93, 0.98),
    "Covers: the best of 20 equal candidates": (covers(2_000, -3.0, scores=20), 0.93, 1),
    "Covers: 100 rare outcomes, log-normal amounts": (covers(20_000, -3.0, offset=-6.4, sigma=1.5), 0.90, 1),
    "Adopts: 20 noise decisions": (adopts(tosses(20), EVEN), 0, 0.05),
    "Adopts: 20 noise decisions with rare losses": (adopts(rare_skips, MAIL), 0, 0.05),
    "Adopts: 20 noise scores under the rule auto": (adopts(noise_scores, EVEN), 0, 0.05),
    "Adopts: one candidate at 4 standard errors": (adopts(tosses(0, 4), EVEN), 0.90, 1),
    "Adopts: the same, among 19 noise decisions": (adopts(tosses(19, 4), EVEN), 0.90, 1),
}


def share(name: str, draws: int) -> float:
    return float(np.mean([STUDIES[name][0](seed) for seed in range(draws)]))


def interval_seconds() -> float:
    """What intervals, ties and the verdict add to the gains of 10 candidates on a million rows."""
    from netgain.evaluation.ledger import estimate_uplift
    from netgain.evaluation.selection import choose

    table = payments(np.random.default_rng(0), 1_000_000, scores=10)
    result = netgain.evaluate(table, netgain.Case(**FRAUD), scores=[f"s{k}" for k in range(10)], rules=-3.0)
    comparison, start = result._comparison, time.perf_counter()
    found = estimate_uplift(comparison.ledgers)
    found.intervals()
    found.differences(*np.triu_indices(10, 1)).intervals()
    choose(found, comparison.selection.thresholds)
    return time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1_000)
    draws = parser.parse_args().draws
    print(f"| Study | Share of {draws:,} draws | Target |\n|---|---|---|")
    for name, (_, least, most) in STUDIES.items():
        found = share(name, draws)
        missed = "" if least <= found <= most else " (missed)"
        print(f"| {name} | {found:.1%}{missed} | {least:.0%} to {most:.0%} |", flush=True)
    print(f"\nIntervals for 10 candidates on 1 million rows: {interval_seconds():.2f} s")
