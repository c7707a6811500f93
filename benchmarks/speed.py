"""Time and peak memory of every command and public function, beside a peer where the job has one.

Tables are generated in three shapes and several sizes. Memory is the whole process for a command, and the
rise during the call for a function. With --data, the targets on the card-fraud data are measured too.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from time import perf_counter

import lightgbm
import numpy as np
import polars as pl
from empulse.metrics import CostMatrix, EmpiricalMaxProfit, Metric, cost_loss
from sklearn.exceptions import ConvergenceWarning
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV
from xgboost import XGBClassifier

import netgain
from netgain.learn.timing import Timer, describe_machine

CASE = """
outcome = "y"
baseline = "approve"
assumptions.fee = { value = 0.03, low = 0.02, high = 0.04 }
gain = { approve = { 0 = "fee * amount", 1 = "-amount" }, block = 0 }
columns.ignore = ["score", "done", "week"]
"""
# How many numbers, and how many levels in each of two categories.
SHAPES = {"narrow": (6, 4), "wide": (100, 4), "categories": (6, 2_000)}
NOISE_MB = 10  # a smaller rise in memory says more about the allocator than about the job
ANY_SIZE, MILLION, SMALL = 10_000_000, 1_000_000, 100_000


class Table:
    def __init__(self, rows, shape, folder):
        numbers, levels = SHAPES[shape]
        rng = np.random.default_rng(rows)
        self.x = rng.standard_normal((rows, numbers), np.float32)
        kinds = rng.integers(levels, size=(2, rows))
        risk = -4 + self.x[:, 0] + self.x[:, 1] * self.x[:, 2] + rng.normal(0, 0.5, levels)[kinds[0]]
        self.score, self.amount = 1 / (1 + np.exp(-risk)), rng.lognormal(4, 1, rows).round(2)
        self.y, self.acts = (rng.random(rows) < self.score).astype(int), (self.score > 0.03).astype(int)
        names = pl.Series([f"k{level}" for level in range(levels)])
        self.frame = pl.DataFrame(self.x).with_columns(
            shop=names.gather(kinds[0]),
            card=names.gather(kinds[1]),
            done=pl.Series(["approve", "block"]).gather(self.acts),
            week=pl.int_range(rows) * 8 // rows,
            **{name: getattr(self, name) for name in ("amount", "score", "y")},
        )
        self.frame.write_parquet(folder / "table.parquet")
        (folder / "case.toml").write_text(CASE)
        self.folder, self.case = folder, netgain.Case.from_toml(folder / "case.toml")

    @cached_property
    def policy(self):
        netgain.fit(self.frame[:20_000], self.case).save(self.folder / "saved.policy")
        return netgain.load(self.folder / "saved.policy")

    @cached_property
    def features(self):
        """The columns that netgain learns from, as XGBoost takes them."""
        frame = self.frame.drop("y", "score", "done", "week").to_pandas()
        return frame.astype({"shop": "category", "card": "category"})

    @cached_property
    def numbers(self):
        return self.features.drop(columns=["shop", "card"])

    @cached_property
    def booster(self):
        return XGBClassifier(enable_categorical=True).fit(self.features[:20_000], self.y[:20_000])

    @cached_property
    def result(self):
        result = netgain.evaluate(self.frame, self.case, scores="score")
        result.to_dict()
        return result

    def tuned(self, estimator, features):
        money = make_scorer(lambda y, acts: acts @ np.where(y, 1, -0.03))
        return TunedThresholdClassifierCV(estimator, scoring=money).fit(features, self.y)

    def boosted(self, settings):
        return lightgbm.train(
            settings | {"verbosity": -1}, lightgbm.Dataset(self.x, self.y, params={"verbosity": -1}), 30
        )


PROFIT = Metric(CostMatrix().add_tp_benefit("a").add_fp_cost("0.03 * a"), EmpiricalMaxProfit())
OPTIONS = pl.DataFrame({"name": list("abcdefgh"), "effect": range(1, 9), "cost": np.arange(1, 9) ** 2})
COSTS = {"name": "name", "effect": "effect", "upfront": "cost"}

# name: the most rows, what must exist beforehand, the call, and the peer's name and call
FUNCTIONS = {
    "best_cutoff": (
        ANY_SIZE,
        "",
        lambda t: netgain.best_cutoff(t.frame, t.case),
        "Empulse",
        lambda t: PROFIT(t.y, t.score, a=t.amount),
    ),
    "gain": (
        ANY_SIZE,
        "",
        lambda t: netgain.gain(t.frame, t.case, "done"),
        "Empulse",
        lambda t: cost_loss(t.y, t.acts, tn_cost=-0.03 * t.amount, fn_cost=t.amount),
    ),
    "evaluate": (ANY_SIZE, "", lambda t: netgain.evaluate(t.frame, t.case, scores="score").to_dict()),
    "to_html": (ANY_SIZE, "result", lambda t: t.result.to_html()),
    "compare": (MILLION, "", lambda t: netgain.compare(t.frame, t.case, repeats=1).to_dict()),
    "fit": (
        MILLION,
        "features",
        lambda t: netgain.fit(t.frame, t.case),
        "tuned XGBoost",
        lambda t: t.tuned(XGBClassifier(enable_categorical=True), t.features),
    ),
    "load": (1_000, "policy", lambda t: netgain.load(t.folder / "saved.policy")),
    "decide": (
        ANY_SIZE,
        "policy booster",
        lambda t: t.policy.decide(t.frame),
        "XGBoost",
        lambda t: t.booster.predict(t.features),
    ),
    "monitor": (ANY_SIZE, "policy", lambda t: netgain.monitor(t.frame, t.policy, by="week").to_dict()),
    "importance": (
        MILLION,
        "policy booster",
        lambda t: netgain.importance(t.policy, t.frame),
        "scikit-learn",
        lambda t: permutation_importance(t.booster, t.features, t.y),
    ),
    "MoneyClassifier": (
        MILLION,
        "numbers",
        lambda t: netgain.MoneyClassifier(LogisticRegression(), t.case).fit(t.numbers, t.y),
        "TunedThreshold",
        lambda t: t.tuned(LogisticRegression(), t.numbers),
    ),
    "scorer": (ANY_SIZE, "", lambda t: netgain.scorer(t.case)(_Saved(t.score), t.frame, t.y)),
    "objective": (
        MILLION,
        "",
        lambda t: t.boosted(netgain.objective(t.frame, t.case).lightgbm),
        "LightGBM's own",
        lambda t: t.boosted({"objective": "binary"}),
    ),
    "sample_weights": (ANY_SIZE, "", lambda t: netgain.sample_weights(t.frame, t.case)),
    "template": (ANY_SIZE, "", lambda t: netgain.template(t.frame, "fraud", outcome="y")),
    "costs": (1_000, "", lambda t: netgain.costs(OPTIONS, **COSTS).to_dict()),
}
COMMANDS = {
    "init table.parquet --template fraud --outcome y": ANY_SIZE,
    "evaluate table.parquet case.toml --score score": ANY_SIZE,
    "compare table.parquet case.toml --repeats 1": MILLION,
    "fit table.parquet case.toml --save new.policy": MILLION,
    "decide table.parquet saved.policy --out decided.parquet": ANY_SIZE,
    "monitor table.parquet saved.policy --by week": ANY_SIZE,
    "costs options.csv --name name --effect effect --upfront cost": 1_000,
}


class _Saved:
    classes_ = np.arange(2)

    def __init__(self, score):
        self.chances = np.c_[1 - score, score]

    def predict_proba(self, _):
        return self.chances


def timed(call, table):
    """The best of up to seven calls, as the first few may load a library or build tables."""

    def time_once():
        start = perf_counter()
        call(table)
        return perf_counter() - start

    runs = [Timer().measure(time_once)]
    while len(runs) < 7 and sum(seconds for seconds, _ in runs) < 3:
        runs.append(Timer().measure(time_once))
    return min(seconds for seconds, _ in runs), runs[-1][1].peak_bytes / 1e6


def command(arguments, folder, **variables):
    """Seconds, peak megabytes and output. A small launcher keeps this process's own size out of the peak."""
    launcher = (
        "import os, subprocess, sys, time; start = time.perf_counter();"
        "_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stderr=subprocess.DEVNULL).pid, 0);"
        "print(time.perf_counter() - start, usage.ru_maxrss / 1e3, file=sys.stderr); sys.exit(bool(status))"
    )
    call = [sys.executable, "-c", launcher, sys.executable, "-m", "netgain", *map(str, arguments)]
    done = subprocess.run(
        call, cwd=folder, env=os.environ | variables, capture_output=True, text=True, check=True
    )
    return *map(float, done.stderr.split()), done.stdout


def grid(sizes, shapes, jobs, folder):
    cells, figures = defaultdict(dict), {}
    OPTIONS.write_csv(folder / "options.csv")

    def record(title, shape, rows, seconds, megabytes, beside=""):
        time = f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1e3:.2g} ms"
        cells[title][shape, rows] = f"{time}, {megabytes:,.0f} MB{beside}"
        figures[title, shape, rows] = seconds, max(megabytes, NOISE_MB)

    for shape in shapes:
        for rows in (rows for rows in sizes if shape == "narrow" or rows <= SMALL):
            table = Table(rows, shape, folder)
            for name, (most, needs, call, *peer) in FUNCTIONS.items():
                if rows <= most and (not jobs or name in jobs):
                    for need in needs.split():
                        getattr(table, need)
                    seconds, megabytes = timed(call, table)
                    beside = f" ({timed(peer[1], table)[0] / seconds:.1f}x)" if peer else ""
                    title = f"`{name}`" + (f" ({peer[0]})" if peer else "")
                    record(title, shape, rows, seconds, megabytes, beside)
            for line, most in COMMANDS.items():
                if rows <= most and (not jobs or line.split()[0] in jobs) and table.policy:
                    seconds, megabytes, _ = command(line.split(), folder)
                    record(f"`netgain {line.split()[0]}`", shape, rows, seconds, megabytes)
            print(f"{shape}, {rows:,} rows: done", file=sys.stderr)
    columns = list(dict.fromkeys(column for row in cells.values() for column in row))
    columns.sort(key=lambda column: (shapes.index(column[0]), column[1]))
    print("| Job (peer) |", " | ".join(f"{rows:,} {shape}" for shape, rows in columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for title, row in cells.items():
        print(f"| {title} |", " | ".join(row.get(column, "") for column in columns), "|")
    for place, resource in enumerate(("time", "memory")):
        growth = [
            (figures[title, shape, 10 * rows][place] / own[place], title, rows)
            for (title, shape, rows), own in figures.items()
            if (title, shape, 10 * rows) in figures
        ]
        worst = (f"{times:.1f} for {title} from {rows:,}" for times, title, rows in sorted(growth)[::-1][:4])
        print(f"\nTen times the rows, the most times the {resource}:", "; ".join(worst))


def targets(data, folder):
    def shared(table, case):
        return [data / f"data/{table}.parquet", data / f"cases/{case}.toml"]

    fraud, case = shared("creditcard", "card_fraud")
    (payments := pl.read_parquet(fraud)).write_csv(folder / "creditcard.csv")
    print("\n| Command | Seconds | Peak MB |\n|---|---|---|")
    for title, arguments, runs in (
        ("`--help`", ["--help"], 5),
        (
            "`evaluate`, saved fraud scores",
            ["evaluate", *shared("fraud_test_scores", "card_fraud"), "--score", "score"],
            5,
        ),
        ("`demo`", ["demo"], 3),
        ("`compare`, card fraud, Parquet", ["compare", fraud, case], 1),
        ("`compare`, card fraud, CSV", ["compare", "creditcard.csv", case], 1),
        (
            "`compare`, insurance claims, 10 repeats",
            ["compare", *shared("porto_seguro_sample", "insurance_claims"), "--repeats", 10],
            1,
        ),
        ("`compare`, face services", ["compare", *shared("face_services", "sources/face_services")], 1),
    ):
        seconds, megabytes, _ = sorted(command(arguments, folder) for _ in range(runs))[runs // 2]
        print(f"| {title} | {seconds:.2f} | {megabytes:,.0f} |", flush=True)
    features, start = payments.drop("Class").to_numpy(), perf_counter()
    TunedThresholdClassifierCV(XGBClassifier()).fit(features, payments["Class"].to_numpy())
    print(f"| The peer: one fit of tuned XGBoost on card fraud | {perf_counter() - start:.2f} | |")
    bank = ["compare", *netgain.example()[:2], "--repeats", 1]
    for title, variables in (("as they come", {}), ("one thread each", {"OMP_NUM_THREADS": "1"})):
        with ThreadPoolExecutor(2) as pool:
            both = [pool.submit(command, bank, folder, **variables) for _ in range(2)]
        print(f"| Two `compare`s at once, {title} | {max(each.result()[0] for each in both):.2f} | |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[1_000, SMALL, MILLION, ANY_SIZE])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--jobs", nargs="+", help="only these functions and commands")
    parser.add_argument("--data", type=Path, help="the folder that holds data/ and cases/")
    warnings.simplefilter("ignore", ConvergenceWarning)
    given, start = parser.parse_args(), perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        if given.rows:
            grid(given.rows, given.shapes, given.jobs, Path(scratch))
        if given.data:
            targets(given.data.resolve(), Path(scratch))
    threads = os.environ.get("OMP_NUM_THREADS", "all")
    print(f"\n{describe_machine()}; {perf_counter() - start:.0f} s in all; {threads} threads")
