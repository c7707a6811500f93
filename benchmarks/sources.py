"""Net money per 1,000 rows where sources have a price: `auto` beside a threshold cascade and the best fixed set.

Each plan is fitted on four folds and valued on the fifth by `netgain.compare`, net of its bill. Differences are
paired by row, with 95% intervals. Seconds are the CPU time of that comparison of three.
"""

import argparse
from pathlib import Path
from time import process_time

import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedKFold

import netgain
from netgain import Case

MODELS = ["best fixed set", "cascade", "auto"]
TABLES = ("llm_exam", "face_services", "thyroid_tests")
SETTINGS = (*TABLES, "face_services:stakes", *(f"{t}:{v}" for v in ("noise", "300") for t in TABLES))


def load(shared, setting, seed):
    name, _, variant = setting.partition(":")
    table = pl.read_parquet(shared / "data" / f"{name}.parquet")
    case, rng = Case.from_toml(shared / "cases" / "sources" / f"{name}.toml"), np.random.default_rng(seed)
    if variant == "stakes":  # log-normal, with a mean of 1
        table = table.with_columns(stake=rng.lognormal(-(1.5**2) / 2, 1.5, table.height))
        case = case.changed(answers={"right": "0.01 * stake", "wrong": 0}, columns={"ignore": ["stake"]})
    if variant == "noise":  # each source's cells come from another row
        for names in case.source_columns.values():
            table = table.with_columns(table.select(names)[rng.permutation(table.height)])
    return table, case


def compare(table, case, seed, most_rows):
    """Each model's net gain in each row, and the seconds."""
    outcome, started = table[case.outcome].to_numpy(), process_time()
    splits = StratifiedKFold(5, shuffle=True, random_state=seed).split(outcome, outcome)
    folds = [
        (np.sort(np.random.default_rng(seed).permutation(train)[:most_rows]), test) for train, test in splits
    ]
    result = netgain.compare(table, case, MODELS, folds=folds)
    return {name: result.ledger(name)["gain"].to_numpy() for name in MODELS}, process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", default=SETTINGS, help=", ".join(SETTINGS))
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--seed", type=int, default=42, help="of the folds")
    options = parser.parse_args()
    print("| Setting | Best fixed set | Cascade | auto | auto - fixed set | auto - cascade | Seconds |")
    print("|---" * 7 + "|")
    for setting in options.settings:
        loaded = load(options.shared, setting, options.seed)
        net, seconds = compare(*loaded, options.seed, 300 if setting.endswith(":300") else None)
        fixed, cascade, auto = (1_000 * net[name] for name in MODELS)
        style = ",.0f" if abs(auto.mean()) > 100 else ".3f"
        cells = [f"{each.mean():{style}}" for each in (fixed, cascade, auto)]
        for lead in (auto - fixed, auto - cascade):
            cells.append(f"{lead.mean():+{style}} ± {1.96 * lead.std() / np.sqrt(len(lead)):{style}}")
        print(f"| {setting} | {' | '.join(cells)} | {seconds:.2f} |", flush=True)


if __name__ == "__main__":
    main()
