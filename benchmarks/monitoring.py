"""How often the monitor raises its alarm on simulated streams: those that are sound, and those that decay.

    python benchmarks/monitoring.py [--streams 1000] [--only NAME ...]

Every stream has a policy of its own, made from fresh rows, so the luck of the promise and of the calibration
is part of the count. "Ever" counts an alarm at the end of any period, as a scheduler would have seen it.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

import netgain

PAYMENTS = netgain.Case(
    outcome="fraud",
    outcomes={"good": 0, "fraud": 1},
    baseline="approve",
    gain={"approve": {"good": "0.02 * amount", "fraud": "-0.98 * amount"}, "block": {"good": -1, "fraud": 0}},
)
ORDERS = netgain.Case(
    outcome="demand",
    quantity={"name": "order", "min": 0, "gain": "amount * (min(order, demand) - 0.4 * order)"},
)
DESK = netgain.Case(**PAYMENTS.to_dict() | {"capacity": {"block": {"share": 0.05}}})


@dataclass(frozen=True)
class World:
    case: netgain.Case = PAYMENTS
    model: str | None = None  # by default, the table holds scores
    past: int = 5_000  # rows that the policy is made from
    periods: int = 12
    rows: int = 2_000  # a period
    offset: float = -3.5  # the log-odds of fraud in a middling row
    signal: float = 1.7
    tail: float = 0.8  # the standard deviation of an amount's log
    bias: float = 0.0  # of the scores' log-odds, which calibration has to undo
    pending: float = 0.0  # the share of outcomes that haven't arrived
    # What changes half-way through:
    volume: float = 1.0
    prices: float = 1.0
    stale: float = 0.0  # the share of the signal that the model no longer sees, though it thinks it does
    blind: float = 0.0  # the share that it no longer sees, and knows it: scores stay calibrated


RARE = World(past=50_000, rows=10_000, offset=-9, signal=2.5, tail=1.8)
SOUND = {
    "stable": World(),
    "stable, 100 periods": World(periods=100, rows=500),
    "stable, 30 rows a period": World(periods=40, rows=30),
    "stable, a promise from 500 rows": World(past=500, rows=5_000, bias=1.5),
    "stable, rare and heavy-tailed": RARE,
    "stable, weak model": World(signal=0.5, offset=-2.5),
    "stable, a third pending": World(pending=1 / 3),
    "stable, trained model": World(model="logistic", past=2_000),
    "stable, with a capacity": World(DESK),
    "stable, quantities": World(ORDERS, past=1_000, rows=100),
    "volume falls to a fifth": World(volume=0.2),
    "amounts fall to a fifth": World(prices=0.2),
    "amounts rise fivefold": World(prices=5),
}
DECAYING = {
    "a quarter stale": World(stale=0.25),
    "half stale": World(stale=0.5),
    "three quarters stale": World(stale=0.75),
    "half stale, rare and heavy-tailed": replace(RARE, stale=0.5),
    "wholly stale, rare and heavy-tailed": replace(RARE, stale=1),
    "half stale, quantities": World(ORDERS, past=1_000, rows=100, stale=0.5),
    "wholly stale, weak model": World(signal=0.5, offset=-2.5, stale=1),
    "three quarters blind, still calibrated": World(blind=0.75),
}


def drawn(world: World, size: int, rng: np.random.Generator, *, changed: bool = False) -> pl.DataFrame:
    stale, blind, prices = (world.stale, world.blind, world.prices) if changed else (0, 0, 1)
    seen, unseen = rng.normal(size=(2, size))
    lost = max(stale, blind)
    driver = np.sqrt(1 - lost) * seen + np.sqrt(lost) * unseen
    columns = {"x": seen, "amount": prices * rng.lognormal(4, world.tail, size)}
    if world.case.quantity:
        return pl.DataFrame(
            columns | {"score": 20 * np.exp(0.4 * seen), "demand": rng.poisson(20 * np.exp(0.4 * driver))}
        )

    def chance(value: np.ndarray, bias: float = 0) -> np.ndarray:
        return 1 / (1 + np.exp(-(world.offset + bias + world.signal * value)))

    score = chance(seen, world.bias)
    if blind:
        points, weights = np.polynomial.hermite_e.hermegauss(20)
        score = chance(np.sqrt(1 - blind) * seen[:, None] + np.sqrt(blind) * points) @ weights / weights.sum()
    return pl.DataFrame(columns | {"score": score, "fraud": (rng.random(size) < chance(driver)).astype(int)})


def monitored(world: World, seed: int) -> dict:
    rng = np.random.default_rng(seed)
    past = drawn(world, world.past, rng)
    if world.model:
        policy = netgain.fit(past.drop("score"), world.case, world.model)
    else:
        policy = netgain.evaluate(past, world.case, scores="score").policy()
    periods = []
    for period in range(world.periods):
        changed = period >= world.periods // 2
        rows = drawn(world, round(world.rows * (world.volume if changed else 1)), rng, changed=changed)
        periods.append(rows.with_columns(period=period))
    stream = pl.concat(periods)
    waiting = np.flatnonzero(rng.random(stream.height) < world.pending)
    stream = stream.with_columns(stream[world.case.outcome].clone().scatter(waiting, None))
    return netgain.monitor(stream, policy, by="period").to_dict()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--streams", type=int, default=1_000)
    parser.add_argument("--only", nargs="*", choices=[*SOUND, *DECAYING], metavar="NAME")
    options = parser.parse_args()
    print(
        "| Stream | Streams | Alarm at the end | Alarm ever | Median periods to notice |\n|---|---|---|---|---|"
    )
    for name in options.only or [*SOUND, *DECAYING]:
        world = (SOUND | DECAYING)[name]
        found = [monitored(world, seed) for seed in range(options.streams)]
        firsts = [next((p["period"] for p in each["periods"] if p["alarm"]), None) for each in found]
        waits = [first + 1 - world.periods // 2 for first in firsts if first is not None]
        at_end = np.mean([each["verdict"]["alarm"] for each in found])
        wait = f"{np.median(waits):g}" if waits and name in DECAYING else ""
        print(
            f"| {name} | {len(found):,} | {at_end:.1%} | {len(waits) / len(found):.1%} | {wait} |", flush=True
        )


if __name__ == "__main__":
    main()
