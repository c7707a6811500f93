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
        truth = true_uplift(-np.inf if verdict.leader == "block" else cutoff, **shape)
        return verdict.uplift_low <= rows * truth <= verdict.uplift_high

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


def adopts_trained(table: Callable[[Rng], pl.DataFrame]) -> Callable[[int], bool]:
    """Whether a learner that can memorise is adopted over the best single action. A refusal adopts nothing."""
    case = netgain.Case(outcome="y", gain={"wait": 0, "act": {0: -1, 1: 2}})

    def draw(seed: int) -> bool:
        try:
            result = netgain.compare(table(np.random.default_rng(seed)), case, "lightgbm", folds=3, repeats=1)
        except netgain.InputError:
            return False
        return result.verdict.decision == "adopt"

    return draw


def toss_outcomes(rng: Rng, risk: np.ndarray) -> np.ndarray:
    return (risk + rng.logistic(size=len(risk)) > 0.7 + 0.25 * risk.std()).astype(int)


def recurring_customers(rng: Rng) -> pl.DataFrame:
    """Each customer has a risk of their own, which nothing foretells. The id varies in form, or is missing."""
    rows, visits = rng.integers(800, 2_000), rng.choice([2, 4, 8, 25, 50])
    who = rng.integers(people := rows // visits, size=rows)
    attributes = {"age": rng.integers(18, 80, people), "tenure": rng.integers(120, size=people)}
    attributes |= {"income": rng.lognormal(10, 0.5, people).round(rng.choice([0, -3]))}
    attributes |= {"region": rng.choice(list("NESW"), people)}
    y = toss_outcomes(rng, rng.normal(0, rng.choice([2, 5, 50]), people)[who])
    table = pl.DataFrame(attributes)[who].with_columns(balance=rng.normal(size=rows), y=y)
    ids = pl.Series(who + 1_000 if rng.random() < 0.5 else [f"C{each}" for each in who])
    ids = ids.scatter(np.flatnonzero(rng.random(rows) < rng.choice([0, 0, 0.2])), None)
    name = rng.choice(["customer_id", "patient", "AccountNo", "ref", "c1", "", ""])
    return table.with_columns(ids.alias(name)) if name else table


def drift(rng: Rng) -> pl.DataFrame:
    """The risk is drawn afresh every week, fortnight or month. The time is a date, text or a counter."""
    rows, days = rng.integers(800, 2_000), rng.integers(300, 900)
    day = rng.integers(days, size=rows)
    day = np.sort(day) if rng.random() < 0.5 else day
    y = toss_outcomes(rng, rng.normal(0, rng.uniform(0.7, 2), days)[day // rng.choice([7, 14, 30])])
    date = pl.Series(day + 19_000, dtype=pl.Int32).cast(pl.Date)
    forms = {
        "date": date,
        "booked": date,
        "created_at": date.cast(pl.Datetime),
        "week_no": day // 7,
        "day": day,
    }
    forms |= {"order date": date.dt.strftime("%d/%m/%Y"), "seconds": 86_400 * day + np.arange(rows)}
    name = str(rng.choice(list(forms)))
    return pl.DataFrame({name: forms[name], "x": rng.normal(size=rows), "y": y})


def partial_leak(rng: Rng) -> pl.DataFrame:
    """One column is filled, or leaves its usual value, in 40% to 90% of the rows of one outcome."""
    y = toss_outcomes(rng, np.zeros(rows := rng.integers(500, 2_000)))
    marked = pl.Series((y == rng.integers(2)) & (rng.random(rows) < rng.uniform(0.4, 0.9)))
    forms = [
        (pl.Series(rng.integers(19_000, 19_300, rows), dtype=pl.Int32).cast(pl.Date), None),
        (pl.Series(rng.choice(["R1", "R2", "R3", "R4"], rows)), None),
        (pl.Series(rng.lognormal(4, 1, rows).round(2)), 0),
        (True, False),
        (pl.lit("closed"), pl.Series(rng.choice(["new", "open", "held"], rows))),
        (9, pl.Series(rng.integers(4, size=rows))),
    ]
    after, otherwise = forms[rng.integers(len(forms))]
    table = pl.DataFrame({"x": rng.normal(size=rows), "y": y})
    return table.with_columns(extra=pl.when(marked).then(after).otherwise(otherwise))


def adopts_from_sample(seed: int) -> bool:
    """In a balanced sample, acting on the riskiest band wins four times in five. At the real 2%, it loses."""
    rng = np.random.default_rng(seed)
    rows = rng.integers(200, 1_000)
    band = np.r_[rng.choice(4, rows, p=[0.4, 0.3, 0.2, 0.1]), rng.choice(4, rows, p=[0.1, 0.2, 0.3, 0.4])]
    table = pl.DataFrame({"y": np.repeat([0, 1], rows), "band": band, "x": rng.normal(size=2 * rows)})
    # The riskiest band has a chance of 0.8 / 10.6, so it breaks even at a win of 12.25.
    gain = {"wait": 0, "act": {0: -1, 1: rng.choice([2, 8, 12.25])}}
    case = netgain.Case(outcome="y", baseline="wait", gain=gain, population={1: 0.02})
    return netgain.compare(table, case, "logistic", folds=3, repeats=1).verdict.decision == "adopt"


def adopts_over_stopping(seed: int) -> bool:
    """Offers lose, by little or much, and five scores know nothing. Any that makes fewer offers beats today."""
    rng = np.random.default_rng(seed)
    rows, win = rng.integers(500, 4_000), rng.uniform(3, 9.5)
    table = pl.DataFrame({"y": rng.random(rows) < 0.1} | {f"noise{k}": rng.random(rows) for k in range(5)})
    case = netgain.Case(outcome="y", baseline="offer", gain={"stop": 0, "offer": {0: -1, 1: win - 1}})
    rules = ["auto", "best-cutoff", 0.5, 0.9][seed % 4]
    verdict = netgain.evaluate(table, case, scores=table.columns[1:], rules=rules).verdict
    return verdict.choice.startswith("noise")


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
    "Adopts a trained model: recurring customers": (adopts_trained(recurring_customers), 0, 0.05),
    "Adopts a trained model: drift": (adopts_trained(drift), 0, 0.05),
    "Adopts a trained model: a partial leak": (adopts_trained(partial_leak), 0, 0.05),
    "Adopts a trained model: a sampled table": (adopts_from_sample, 0, 0.05),
    "Adopts a noise score: a single action beats the baseline": (adopts_over_stopping, 0, 0.05),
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
