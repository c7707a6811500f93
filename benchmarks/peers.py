"""The best cut-off and the gain of saved actions, beside Empulse in the same run.

netgain is called on a data frame, so its time includes checking the columns and working out the formulas.
Empulse is handed the arrays. Each time is the median of several calls, taken in turn.
"""

import argparse
from functools import partial
from statistics import median
from time import perf_counter

import numpy as np
import polars as pl
from empulse.metrics import CostMatrix, EmpiricalMaxProfit, Metric, cost_loss

import netgain

CASE = netgain.Case(
    outcome="fraud",
    baseline="approve",
    assumptions={"fee": 0.02},
    gain={"approve": {0: "fee * amount", 1: "fee * amount - amount"}, "block": "-fee * amount"},
)
# What blocking earns; and for Empulse, what that adds under fraud and loses otherwise.
PAYOFFS = {
    "card fraud": ("-fee * amount", "0.96 * a", "0.04 * a"),
    "with a fixed cost": ("-fee * amount - 1", "0.96 * a - 1", "0.04 * a + 1"),
    "not linear": ("-amount ** 0.5", "0.98 * a - a ** 0.5", "0.02 * a + a ** 0.5"),
}
SCORES = {
    "rare outcome": lambda rng, rows: 1 / (1 + np.exp(7 - 2 * rng.normal(size=rows))),
    "even scores": lambda rng, rows: rng.random(rows),
    "scores crowded at the cut-off": lambda rng, rows: 1 / (1 + np.exp(3.5 - 1.4 * rng.normal(size=rows))),
}


def in_turn(*calls, rounds):
    seconds, results = [[] for _ in calls], []
    for _ in range(rounds + 1):
        results = []
        for own, call in zip(seconds, calls, strict=True):
            start = perf_counter()
            results.append(call())
            own.append(perf_counter() - start)
    return [median(own[1:]) for own in seconds], results


def line(job, rows, ours, theirs):
    print(
        f"| {job} | {rows:,} | {ours * 1e3:,.1f} ms | {theirs * 1e3:,.0f} ms | {theirs / ours:.1f} |",
        flush=True,
    )


def compare_on(rows, shape, rng):
    score, amount = SCORES[shape](rng, rows), rng.lognormal(3.5, 1.2, rows).round(2)
    fraud, rounds = (rng.random(rows) < score).astype(np.int64), 21 if rows < 5e6 else 3
    table = pl.DataFrame({"score": score, "amount": amount, "fraud": fraud})
    approving = float((0.02 - fraud) @ amount)

    for name, (blocking, benefit, cost) in PAYOFFS.items():
        case = CASE.changed(gain=CASE.gain | {"block": blocking})
        profit = Metric(CostMatrix().add_tp_benefit(benefit).add_fp_cost(cost), EmpiricalMaxProfit())
        for kind, frame in (("Polars", table), ("pandas", table.to_pandas())):
            times, (ours, theirs) = in_turn(
                partial(netgain.best_cutoff, frame, case),
                partial(profit, fraud, score, a=amount),
                rounds=rounds,
            )
            np.testing.assert_allclose(ours.gain - approving, theirs * rows, rtol=1e-6)
            line(f"`best_cutoff`, {name}, {shape}, {kind}", rows, *times)

    blocked = (score > 0.04).astype(np.int64)
    names = pl.Series(CASE.actions).gather(blocked)
    numbered = CASE.changed(baseline="0", gain=dict(enumerate(CASE.gain.values())))

    def loss():
        fee = 0.02 * amount
        return cost_loss(fraud, blocked, tp_cost=fee, fp_cost=fee, tn_cost=-fee, fn_cost=amount - fee)

    for kind, case, action in (("0 and 1", numbered, pl.Series(blocked)), ("names", CASE, names)):
        frame = table.with_columns(action=action)
        times, (ours, theirs) = in_turn(
            lambda frame=frame, case=case: netgain.gain(frame, case), loss, rounds=rounds
        )
        np.testing.assert_allclose(ours, -theirs, rtol=1e-6)
        line(f"`gain`, {shape}, actions as {kind}", rows, *times)


def main(sizes):
    print("| Job | Rows | netgain | Empulse | Times as fast |\n|---|---|---|---|---|")
    for rows in sizes:
        for shape in SCORES:
            compare_on(rows, shape, np.random.default_rng(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    main(parser.parse_args().rows)
