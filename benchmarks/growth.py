"""How many times as long each job takes on ten times the rows, columns, series or limited actions.

    OMP_NUM_THREADS=1 POLARS_MAX_THREADS=1 python benchmarks/growth.py [WORD ...]

Times are of the CPU, on generated tables. Words choose the lines that have them all. The aim is 15 times at most.
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import polars as pl

import netgain
from netgain.evaluation.screening import screen
from netgain.inputs.binding import bind

Job = Callable[[], object]
GAIN = {"approve": {"0": "0.03 * amount", "1": "-amount"}, "block": 0}
PAYMENTS = {"outcome": "y", "baseline": "approve", "gain": GAIN}
EXPERIMENT = {"action": "done", "changes": True, "randomised": True}


def make_payments(rows: int, columns: int) -> pl.DataFrame:
    """Columns are in turn measurements, counts, flags and categories."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((columns, rows))
    names = pl.Series([f"k{level}" for level in range(30)])
    kinds = (
        lambda v: v,
        lambda v: (v * 20).astype(int),
        lambda v: v > 0,
        lambda v: names[(v * 4).astype(int) % 30],
    )
    score = 1 / (1 + np.exp(3 - x[0] - x[1]))
    return pl.DataFrame(
        {f"x{number}": kinds[number % 4](values) for number, values in enumerate(x)}
        | {"amount": rng.lognormal(4, 1, rows), "score": score, "y": (rng.random(rows) < score).astype(int)}
    )


def add_arms(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(done=np.random.default_rng(1).choice(list(GAIN), table.height))


def init(rows: int = 2_000, columns: int = 12) -> Job:
    return partial(netgain.template, make_payments(rows, columns), "fraud", outcome="y")


def init_experiment(rows: int = 2_000, columns: int = 12) -> Job:
    table = make_payments(rows, columns).with_columns(treated=np.random.default_rng(1).integers(2, size=rows))
    return partial(netgain.template, table, "marketing", outcome="y")


def screening(rows: int = 2_000, columns: int = 12) -> Job:
    table = make_payments(rows, columns)
    return partial(screen, table, bind(table, netgain.Case(**PAYMENTS)))


def compare(rows: int = 1_000, columns: int = 12) -> Job:
    table, case = make_payments(rows, columns), netgain.Case(**PAYMENTS)
    return lambda: netgain.compare(table, case, ["naive-bayes"], folds=2, repeats=1).to_dict()


def compare_experiment(columns: int) -> Job:
    table, case = add_arms(make_payments(1_000, columns)), netgain.Case(**PAYMENTS, history=EXPERIMENT)
    return lambda: netgain.compare(table, case, ["naive-bayes"], folds=2, repeats=1).to_dict()


def evaluate(rows: int = 2_000, columns: int = 12, **keys: object) -> Job:
    table, case = make_payments(rows, columns), netgain.Case(**PAYMENTS, **keys)
    return lambda: netgain.evaluate(table, case, scores="score").to_dict()


def evaluate_runs(rows: int) -> Job:
    workload = {"rows_per_run": 500, "runs_per_year": 365}
    return evaluate(rows, capacity={"block": {"count": 20}}, workload=workload)


def evaluate_limits(rows: int = 3_000, actions: int = 2, *, by_row: bool = False) -> Job:
    """Offers of rising cost and effect, each with a limit. `by_row` gives each row its own best offer."""
    table, rng = make_payments(rows, 4), np.random.default_rng(1)
    table = table.with_columns(**{f"fit{n}": rng.uniform(0.5, 1.5, rows) for n in range(actions)})
    offers = {
        f"offer{n}": {"0": -cost, "1": f"{0.2 * cost**0.5} * amount * {f'fit{n}' if by_row else 1} - {cost}"}
        for n, cost in enumerate(np.linspace(1, 5, actions).tolist())
    }
    capacity = {name: {"share": 0.1 / actions} for name in offers}
    case = netgain.Case(outcome="y", baseline="none", gain={"none": 0, **offers}, capacity=capacity)
    return lambda: netgain.evaluate(table, case, scores="score").to_dict()


def make_sales(series: int) -> tuple[pl.DataFrame, pl.DataFrame, netgain.Case]:
    """The sales of 120 days, the rows of the next, and the case."""
    rng = np.random.default_rng(0)
    day, item = np.divmod(np.arange(121 * series), series)
    sold = rng.poisson(rng.lognormal(2, 0.7, series)[item] * (1 + 0.3 * (day % 7 > 4)))
    names = pl.Series([f"item {number}" for number in range(series)])
    table = pl.DataFrame({"date": np.datetime64("2024-01-01") + day, "item": names[item], "sold": sold})
    quantity = {
        "name": "order",
        "min": 0,
        "step": 1,
        "lead_days": 1,
        "gain": "10 * min(order, sold) - 4 * order",
    }
    case = netgain.Case(outcome="sold", quantity=quantity, columns={"time": "date", "series": ["item"]})
    return table[:-series], table[-series:].drop("sold"), case


@cache
def fit_sales(series: int) -> netgain.Policy:
    past, _, case = make_sales(series)
    return netgain.fit(past, case)


def fit_orders(series: int) -> Job:
    past, _, case = make_sales(series)
    return partial(netgain.fit, past, case)


def decide_orders(series: int, *, is_lone: bool = False) -> Job:
    past, tomorrow, _ = make_sales(series)
    if is_lone:
        return partial(fit_sales(series).decide, tomorrow.row(0, named=True))
    return partial(fit_sales(series).decide, tomorrow, recent=past)


def decide(rows: int = 1, columns: int = 12, explore: float | None = None, **keys: object) -> Job:
    table = make_payments(max(rows, 1_000), columns).drop("score")
    table = add_arms(table) if explore else table
    policy = netgain.fit(table[:1_000], netgain.Case(**PAYMENTS, **keys))
    return partial(policy.decide, table[:rows] if rows > 1 else table.row(0, named=True), explore=explore)


explore = partial(decide, explore=0.05, history=EXPERIMENT)
explore_limited = partial(explore, capacity={"block": {"share": 0.05}})
consult = partial(decide, sources={"bureau": {"columns": ["x0"], "price": 0.2}})
consult_on_budget = partial(consult, budget=20)

# The job, what grows, and its smaller size.
JOBS: list[tuple[str, Callable[..., Job], str, int]] = [
    ("init", init, "rows", 20_000),
    ("init", init, "columns", 200),
    ("init, an experiment", init_experiment, "columns", 200),
    ("screening", screening, "rows", 20_000),
    ("screening", screening, "columns", 200),
    ("compare, naive Bayes", compare, "columns", 100),
    ("compare, naive Bayes in an experiment", compare_experiment, "columns", 100),
    ("evaluate", evaluate, "rows", 50_000),
    ("evaluate", evaluate, "columns", 200),
    ("evaluate, a limit on each run", evaluate_runs, "rows", 20_000),
    ("evaluate, limited actions", evaluate_limits, "rows", 3_000),
    ("evaluate, limited actions", evaluate_limits, "actions", 2),
    (
        "evaluate, limited actions that suit different rows",
        partial(evaluate_limits, by_row=True),
        "actions",
        2,
    ),
    ("fit, orders", fit_orders, "series", 30),
    ("decide, orders", decide_orders, "series", 30),
    ("decide, one order", partial(decide_orders, is_lone=True), "series", 30),
    ("decide", decide, "rows", 20_000),
    ("decide, one row", decide, "columns", 40),
    ("decide, exploring", explore, "rows", 20_000),
    ("decide, exploring under a capacity", explore_limited, "rows", 20_000),
    ("decide, exploring one row", explore, "columns", 40),
    ("decide, priced sources", consult, "rows", 20_000),
    ("decide, priced sources on a budget", consult_on_budget, "rows", 20_000),
    ("decide, priced sources for one row", consult, "columns", 40),
]


def measure(job: Job) -> float:
    """The best of up to five calls, as the first may load a library or build tables."""
    seconds: list[float] = []
    while len(seconds) < 5 and sum(seconds) < 2:
        start = time.process_time()
        job()
        seconds.append(time.process_time() - start)
    return min(seconds)


def main() -> None:
    warnings.simplefilter("ignore")
    print(
        "| Job | Ten times the | From | Before, ms | After, ms | Times as long |\n|---|---|---|---|---|---|"
    )
    for title, make, grown, size in JOBS:
        if all(word in f"{title} {grown}" for word in sys.argv[1:]):
            small, large = (1e3 * measure(make(**{grown: each})) for each in (size, 10 * size))
            print(
                f"| {title} | {grown} | {size:,} | {small:,.1f} | {large:,.1f} | {large / small:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
