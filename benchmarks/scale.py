"""Time and peak memory of `evaluate` and `monitor` on a large folder of Parquet files.

    python benchmarks/scale.py [--rows 100000000] [--engine polars|duckdb] [--job NAME ...]

Each job runs in a process of its own. The gain of the fixed cut-off is checked against plain NumPy sums.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import netgain

PART_ROWS = 2_000_000
CUTOFF = 0.05
CASE = {
    "unit": "USD",
    "outcome": "fraud",
    "baseline": "approve",
    "gain": {"approve": {0: "0.02 * amount", 1: "-0.98 * amount"}, "block": "-0.02 * amount"},
}
JOBS = {
    "fixed": {"scores": "score", "rules": CUTOFF},
    "auto": {"scores": "score", "rules": ["auto", "best-cutoff"], "by": "month"},
    "monitor": {"by": "month"},
}


def payments(rows: int, seed: int) -> pl.DataFrame:
    """The score overstates the odds threefold, so that there is something to calibrate."""
    rng = np.random.default_rng(seed)
    odds = np.exp(rng.normal(-6, 2, rows))
    columns = {
        "amount": rng.lognormal(4, 1, rows).round(2),
        "score": 3 * odds / (1 + 3 * odds),
        "fraud": (rng.random(rows) < odds / (1 + odds)).astype(np.int8),
        "month": rng.integers(1, 13, rows),
    }
    return pl.DataFrame(columns)


def write(folder: Path, rows: int) -> float:
    """The files, and what the fixed cut-off earns on them."""
    gain = 0.0
    for number, start in enumerate(range(0, rows, PART_ROWS)):
        part = payments(min(PART_ROWS, rows - start), number)
        part.write_parquet(folder / f"{number:04}.parquet")
        amount, score, fraud = (part[name].to_numpy() for name in ("amount", "score", "fraud"))
        gain += float(amount @ np.where(score >= CUTOFF, -0.02, np.where(fraud, -0.98, 0.02)))
    return gain


def run(job: str, engine: str, folder: Path) -> dict[str, float]:
    data, case = folder, netgain.Case(**CASE)
    if engine == "duckdb":
        import duckdb

        data = duckdb.read_parquet(str(folder / "*.parquet"))
    if job == "monitor":
        policy = netgain.evaluate(payments(100_000, 10**6), case, scores="score").policy()
        gain = netgain.monitor(data, policy, in_memory=False, **JOBS[job]).table()["gain"].sum()
    else:
        gain = netgain.evaluate(data, case, in_memory=False, **JOBS[job]).table()["gain"][0]
    usage = resource.getrusage(resource.RUSAGE_SELF)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"gain": gain, "cpu": usage.ru_utime + usage.ru_stime, "peak": peak}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--engine", action="append", choices=["polars", "duckdb"])
    parser.add_argument("--job", action="append", choices=list(JOBS))
    parser.add_argument("--child", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.child:
        print(json.dumps(run(given.job[0], given.engine[0], given.child)))
        return
    with tempfile.TemporaryDirectory() as folder:
        wanted = write(Path(folder), given.rows)
        print(
            f"{given.rows:,} rows\n\n| Engine | Job | Seconds | CPU seconds | Peak GB | Gain | Error |\n{'|---' * 7}|"
        )
        for engine in given.engine or ["polars"]:
            for job in given.job or JOBS:
                command = [sys.executable, __file__, "--child", folder, "--engine", engine, "--job", job]
                start = time.perf_counter()
                found = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
                error = f"{abs(found['gain'] / wanted - 1):.0e}" if job == "fixed" else ""
                print(
                    f"| {engine} | {job} | {time.perf_counter() - start:.0f} | {found['cpu']:.0f} "
                    f"| {found['peak'] / 1e9:.2f} | {found['gain']:,.2f} | {error} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
