"""Time the capacity allocator on generated triage problems, and print its proven gap to the optimum.

python benchmarks/allocation.py [--rows 1000000]
"""

import argparse
import time
from collections.abc import Iterator

import numpy as np
import scipy.optimize  # noqa: F401  (loaded here, so that no case pays for it)

from netgain.decide.allocation import Limit, allocate

ROUTINE, MONITOR, ADMIT = range(3)
GAIN = np.array([[0, -2, -10], [-10, -2, -10], [-100, -32, -10]], float)  # outcomes by actions


def cases(rows: int) -> Iterator[tuple[str, np.ndarray, list[Limit]]]:
    rng = np.random.default_rng(0)
    forecast = rng.dirichlet([2.0, 0.4, 0.25], rows)
    utility = forecast @ GAIN
    constant = np.tile(forecast.mean(axis=0) @ GAIN, (rows, 1))
    ones, weight, cost = np.ones(rows), rng.uniform(0.5, 2, rows), rng.lognormal(0, 1, rows)
    day = rng.integers(0, max(rows // 300, 1), rows)

    def share(action, part, use=ones, period=None):
        total = np.array([use.sum()]) if period is None else np.bincount(period, use)
        return Limit(action, use, part * total, period)

    def both(use=ones, period=None):
        return [share(ADMIT, 0.07, use, period), share(MONITOR, 0.15, use, period)]

    yield "no limit", utility, []
    yield "one share", utility, [share(ADMIT, 0.07)]
    yield "one count a day", utility, [share(ADMIT, 0.07, period=day)]
    yield "one budget", utility, [share(ADMIT, 0.03, cost)]
    yield "one budget a day", utility, [share(ADMIT, 0.03, cost, day)]
    yield "two shares", utility, both()
    yield "two shares, coarse forecast", forecast.round(1) @ GAIN, both()
    yield "two shares, constant forecast", constant, both()
    yield "two shares, weighted", utility * weight[:, None], both(weight)
    yield "two shares, weighted, constant", constant * weight[:, None], both(weight)
    yield "two counts a day", utility, both(period=day)
    yield "two counts a day, coarse", forecast.round(1) @ GAIN, both(period=day)
    yield "two counts a day, weighted", utility * weight[:, None], both(weight, day)
    yield "share and budget", utility, [share(ADMIT, 0.03, cost), share(MONITOR, 0.15)]
    yield "share and budget, one action", utility, [share(ADMIT, 0.03, cost), share(ADMIT, 0.07)]
    yield "count a day and share", utility, [share(ADMIT, 0.07, period=day), share(MONITOR, 0.15)]
    yield (
        "count a day and budget, one action",
        utility,
        [share(ADMIT, 0.07, period=day), share(ADMIT, 0.03, cost)],
    )
    yield "every action limited", utility, [*both(), share(ROUTINE, 0.79)]
    yield (
        "every action limited, weighted",
        utility * weight[:, None],
        [*both(weight), share(ROUTINE, 0.79, weight)],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the capacity allocator.")
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    print(
        f"{rows:,} rows, 3 actions. The gap is also shown as a share of the gain over routine care for all."
    )
    print(f"{'limits':36}{'CPU ms':>10}{'wall ms':>10}{'gap':>11}{'share':>10}")
    for name, utility, limits in cases(rows):
        times = []
        for _ in range(1 if rows > 200_000 else 3):
            cpu, wall = time.process_time(), time.perf_counter()
            result = allocate(utility, limits, ROUTINE)
            times.append((1e3 * (time.process_time() - cpu), 1e3 * (time.perf_counter() - wall)))
        cpu, wall = min(times)
        gain = (utility[np.arange(rows), result.actions] - utility[:, ROUTINE]).sum()
        print(f"{name:36}{cpu:10.1f}{wall:10.1f}{result.gap:11.3g}{result.gap / gain:10.1e}", flush=True)


if __name__ == "__main__":
    main()
