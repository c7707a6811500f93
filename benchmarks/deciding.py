"""How long a saved policy takes to decide one row, its trees against LightGBM's own, and a large file's memory.

    python benchmarks/deciding.py [--data ../shared] [--rows 10000000] [--scratch FOLDER]

The large files repeat the rows of the public tables, and are written to a temporary folder.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

import netgain
from netgain.files.writers import write_batches

TABLES = {"bank_marketing": "bank_marketing", "card_fraud": "creditcard"}
CALLS, TREE_ROWS = 500, 100_000
# A process of its own reports on the command, since a child's peak starts from that of whoever forked it.
WATCH = """import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "netgain", *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_maxrss * (1 if sys.platform == "darwin" else 1024), used.ru_utime + used.ru_stime)"""


def one_row(name: str, table: pl.DataFrame, policy: netgain.Policy) -> None:
    rows = table.sample(CALLS, seed=0)
    frame = rows.to_pandas()
    forms = {
        "dict": rows.to_dicts(),
        "Polars": [rows[n] for n in range(CALLS)],
        "pandas": [frame.iloc[[n]] for n in range(CALLS)],
    }
    for (form, lone), explain in product(forms.items(), (False, True)):
        seconds = []
        for row in lone:
            start = time.perf_counter()
            policy.decide(row, explain=explain)
            seconds.append(time.perf_counter() - start)
        median, slow = 1e3 * np.quantile(seconds, [0.5, 0.95])
        what = f"{name}, one row from {form}{', explained' if explain else ''}"
        print(f"{what}: median {median:.2f} ms, 95th percentile {slow:.2f} ms", flush=True)


def trees_against_lightgbm(name: str, table: pl.DataFrame, policy: netgain.Policy) -> None:
    source = policy.fitted.source
    if (trees := source.model.trees) is None:
        return
    for rows in (100, TREE_ROWS):
        x = source.features.transform(table.sample(rows, with_replacement=True, seed=0))
        calls = partial(trees.predict, x), partial(trees.booster.predict, x, raw_score=True)
        is_same = np.array_equal(*(call().ravel() for call in calls))
        own, peer = (min(timeit.repeat(call, timer=time.process_time, repeat=3, number=1)) for call in calls)
        print(
            f"{name}, {trees.size} trees on {rows:,} rows: {1e3 * own:.1f} ms of CPU, {peer / own:.1f} times as fast "
            f"as LightGBM, with {'the same' if is_same else 'OTHER'} bits",
            flush=True,
        )


def large_file(name: str, data: Path, policy: Path, rows: int) -> None:
    out, start = data.with_stem("decided"), time.perf_counter()
    command = [sys.executable, "-c", WATCH, "decide", data, policy, "--out", out]
    peak, cpu = map(float, subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split())
    seconds = time.perf_counter() - start
    print(
        f"{name}, {rows:,} rows of {data.suffix}: {peak / 1e6:,.0f} MB at most, {seconds:.0f} s, {cpu:.0f} s of CPU",
        flush=True,
    )
    out.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, default=Path("../shared"))
    parser.add_argument("--rows", type=int, default=10_000_000, help="0 leaves out the large files")
    parser.add_argument("--scratch", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        for name, file in TABLES.items():
            table = pl.read_parquet(options.data / "data" / f"{file}.parquet")
            case = netgain.Case.from_toml(options.data / "cases" / f"{name}.toml")
            netgain.fit(table, case).save(saved := Path(folder, "policy"))
            one_row(name, table, netgain.load(saved))
            trees_against_lightgbm(name, table, netgain.load(saved))
            if not options.rows:
                continue
            data = Path(folder, "rows.csv" if name == "bank_marketing" else "rows.parquet")
            write_batches(
                (table.head(options.rows - done) for done in range(0, options.rows, table.height)), data
            )
            large_file(name, data, saved, options.rows)
            if name == "bank_marketing":  # a quarter of its rows want the scarce action
                limited = netgain.Case(
                    **case.to_dict() | {"capacity": {"call": {"share": 0.1, "per": "month"}}}
                )
                netgain.fit(table, limited).save(saved)
                large_file(f"{name} with a capacity", data, saved, options.rows)
            data.unlink()


if __name__ == "__main__":
    main()
