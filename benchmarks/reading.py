"""Time `read_table` against `polars.read_csv` on a generated clean CSV file, and on rows in memory.

python benchmarks/reading.py [--megabytes 1000] [--repeats 5]
"""

import argparse
import tempfile
import time
import timeit
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import polars as pl
from polars.testing import assert_frame_equal

from netgain.files.readers import Needs, read_table

NEEDS = Needs(
    numbers=frozenset({"amount", "score"}), timestamps=frozenset({"day"}), labels=frozenset({"fraud"})
)


def write_payments(path: Path, megabytes: int) -> None:
    rng, rows, done = np.random.default_rng(0), 100_000, 0
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            columns = {
                "id": np.arange(done, done + rows),
                "day": np.datetime64("2020-01-01") + rng.integers(0, 1000, rows),
                "region": rng.choice(["north", "south", "east", "west"], rows),
                "amount": rng.gamma(2, 50, rows).round(2),
                "score": rng.random(rows),
                "fraud": rng.integers(0, 2, rows),
                **{f"x{number}": rng.normal(size=rows).round(6) for number in range(5)},
            }
            pl.DataFrame(columns).write_csv(file, include_header=not done)
            done += rows


def time_file(path: Path, repeats: int) -> None:
    readers = {
        "polars.read_csv": lambda: pl.read_csv(path),
        "read_table": lambda: read_table(path, NEEDS).frame,
    }
    assert_frame_equal(readers["read_table"](), pl.read_csv(path, try_parse_dates=True), check_exact=True)
    seconds = {name: [] for name in readers}
    for _ in range(repeats):
        for name, read in readers.items():
            wall, cpu = time.perf_counter(), time.process_time()
            read()
            seconds[name].append((time.perf_counter() - wall, time.process_time() - cpu))
    print(f"{path.stat().st_size / 1e6:,.0f} MB, {pl.thread_pool_size()} threads, medians of {repeats}")
    medians = {name: np.median(runs, axis=0) for name, runs in seconds.items()}
    for name, (wall, cpu) in {**medians, "ratio": medians["read_table"] / medians["polars.read_csv"]}.items():
        print(f"{name:16} wall {wall:6.2f}   CPU {cpu:6.2f}")


def time_row() -> None:
    row = {f"x{number}": number + 0.5 for number in range(27)} | dict.fromkeys("abc", "north")
    print("One row of 27 numbers and 3 texts, median microseconds")
    for name, source in {"Polars": pl.DataFrame([row]), "dict": row, "pandas": pd.DataFrame([row])}.items():
        runs = timeit.repeat(lambda source=source: read_table(source), number=1, repeat=1000)
        print(f"{name:16} {median(runs) * 1e6:6.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_payments(path := Path(folder, "payments.csv"), options.megabytes)
        time_file(path, options.repeats)
    time_row()


if __name__ == "__main__":
    main()
