"""Net money per 1,000 rows where sources have a price: `auto` beside a threshold cascade and the best fixed set.

Each plan is fitted on four folds and valued on the fifth, net of its bill. Differences are paired by row, with
95% intervals. Seconds are the CPU time of the whole line-up for one fold.
"""

import argparse
from pathlib import Path
from time import process_time

import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedKFold

from netgain import Case
from netgain.api.inputs import Input
from netgain.case import payoff
from netgain.learn.sources.prices import price_sources
from netgain.learn.sources.training import SourceTrainer, list_models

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
    table, rows, _ = Input.open(table, case, None).load(features=True)
    taken = {case.outcome, "stake", *(name for names in case.source_columns.values() for name in names)}
    return table, rows, [name for name in table.columns if name not in taken]


def cross_validate(table, rows, free, seed, most_rows):
    """Each model's net gain in each row, and the seconds for a fold."""
    net, started = {name: np.zeros(rows.size) for name in list_models(rows.case)}, process_time()
    for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(rows.outcome, rows.outcome):
        train = np.sort(np.random.default_rng(seed).permutation(train)[:most_rows])
        trainer, unseen = SourceTrainer(table[train], rows.take(train), free, 0, 1), rows.take(test)
        for name in net:
            found = trainer.fit(name).consult(table[test], unseen)
            action = payoff.expected(unseen, found.probabilities).argmax(axis=1)
            earned = payoff.matrix(unseen)[np.arange(len(test)), action, unseen.outcome]
            net[name][test] = earned - price_sources(table[test], unseen, found.consulted)
    return net, (process_time() - started) / 5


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
        net, seconds = cross_validate(*loaded, options.seed, 300 if setting.endswith(":300") else None)
        fixed, cascade, auto = (1_000 * net[name] for name in ("best fixed set", "cascade", "auto"))
        style = ",.0f" if abs(auto.mean()) > 100 else ".3f"
        cells = [f"{each.mean():{style}}" for each in (fixed, cascade, auto)]
        for lead in (auto - fixed, auto - cascade):
            cells.append(f"{lead.mean():+{style}} ± {1.96 * lead.std() / np.sqrt(len(lead)):{style}}")
        print(f"| {setting} | {' | '.join(cells)} | {seconds:.2f} |", flush=True)


if __name__ == "__main__":
    main()
