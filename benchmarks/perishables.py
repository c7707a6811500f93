"""Ordering perishables: money beside the peers, the coverage of intervals under sold-out days, time and memory.

The measure, the peers and the simulation of sold-out days on real tables are those of `ordering_peers.py`, which
lies beside the data. The measure is the share of headroom on the last quarter of the dates.
"""

import argparse
import importlib
import resource
import sys
from pathlib import Path
from time import process_time

import numpy as np
import polars as pl

import netgain

CAPS = {"history": {"action": "stocked", "caps": True}}
SHOPS = 60
COVERS = (0.7, 0.85, 1, 1.2)  # the stock, as a share of the rule of thumb


def make_case(series, lead=1, **keys):
    gain = "10 * min(order, demand) - 4 * order"
    quantity = {"name": "order", "min": 0, "step": 1, "lead_days": lead, "gain": gain}
    return netgain.Case(
        outcome="demand", quantity=quantity, columns={"time": "date", "series": series}, **keys
    )


def order(peers, table, case, model="auto"):
    """Fit on the early dates, and order for the late ones from what is known by then."""
    early = peers.is_training(table)
    late = table[~early].drop(columns=["demand", "stocked"], errors="ignore")
    return netgain.fit(table[early], case, model).decide(late, recent=table if case.lead_days else None)[
        "action"
    ]


def measure_money(peers):
    columns = {}
    for name, (table, series) in peers.tables().items():
        table = peers.ordered(table)
        late, sales = ~peers.is_training(table), peers.sold_out(table, series)
        for title, seen, thumb, keys in (
            (name, table, np.ceil(peers.rule_of_thumb(table, series)), {}),
            (f"{name}, from sales", sales, sales["stocked"], CAPS),
        ):
            orders = {
                "The mean of the last four such weekdays": thumb[late],
                "LightGBM quantile with lags": peers.lightgbm_with_lags(seen, series),
                "netgain": order(peers, seen, make_case(series, **keys)),
                "netgain without `lead_days`": order(peers, seen, make_case(series, None, **keys)),
            }
            columns[title] = {method: f"{peers.share(own, table):.3f}" for method, own in orders.items()}
    print_table(["Method", *columns], [[m, *(own[m] for own in columns.values())] for m in orders])


def chain(stores, products, days, seed=0, noise="gamma"):
    """Demand with weekdays, seasons, weather, holidays, promotions, closed Sundays and a drifting level."""
    rng = np.random.default_rng(seed)
    day, store, product = np.indices((days, stores, products), np.int32).reshape(3, -1)
    weekday = day % 7
    holiday = (rng.random(days) < 0.03)[day]
    temperature = (10 - 9 * np.cos(np.arange(days) * 2 * np.pi / 365) + rng.normal(0, 3, days))[day]
    promotion = (rng.random((days // 7 + 1, products)) < 0.12)[day // 7, product]
    mean = rng.normal(0, 0.6, stores)[store] + rng.normal(0, 1, products)[product]
    mean += rng.normal(0, 0.2, (7, stores))[np.where(holiday, 6, weekday), store]
    mean += rng.normal(0, 0.15, (7, products))[weekday, product]
    mean += rng.normal(0, 0.01, products)[product] * temperature
    mean += rng.uniform(0.1, 0.7, products)[product] * promotion
    mean += rng.normal(0, 0.006, (days, stores)).cumsum(axis=0)[day, store]
    mean = 30 * np.exp(mean) * ((weekday < 6) | (store % 3 != 1))
    if noise != "poisson":
        mean *= rng.gamma(20, 1 / 20, len(day)) if noise == "gamma" else rng.lognormal(-0.08, 0.4, len(day))
    return pl.DataFrame(
        {
            "date": np.datetime64("2018-01-01") + day,
            "store": pl.Series([f"store {n}" for n in range(stores)]).gather(store),
            "product": pl.Series([f"product {n}" for n in range(products)]).gather(product),
            "holiday": holiday.astype(np.int8),
            "temperature": temperature,
            "promotion": promotion.astype(np.int8),
            "demand": rng.poisson(mean),
        }
    )


def measure_drift(peers):
    """Without a lead: what the hierarchical regression adds to trees alone."""
    table, case = peers.ordered(chain(20, 5, 700).to_pandas()), make_case(["store", "product"], None)
    shares = [f"{peers.share(order(peers, table, case, model), table):.3f}" for model in ("auto", "lightgbm")]
    print_table(["100 generated series, no lead", "auto", "lightgbm"], [["Share of headroom", *shares]])


def measure_coverage(peers, first_seed=1_000):
    """Shops of three products over 300 days, with each kind of noise, that stock too little, about right or amply."""
    found = {}
    for shop in range(SHOPS):
        noise, cover = ("poisson", "gamma", "lognormal")[shop % 3], COVERS[shop // 3 % len(COVERS)]
        table = peers.ordered(chain(1, 3, 300, first_seed + shop, noise).to_pandas())
        stocked = np.ceil(cover * peers.sold_out(table, ["product"])["stocked"])
        sales = table.assign(stocked=stocked, demand=np.minimum(table["demand"], stocked))
        case = make_case(["product"], baseline={"column": "stocked"}, **CAPS)
        result = netgain.compare(sales, case, "auto", folds=2)
        (own,), orders = result.to_dict()["candidates"], result.ledger("auto")["action"].to_numpy()
        demand = table["demand"].to_numpy()[-len(orders) :]
        truth = peers.profit(orders, demand) - peers.profit(stocked[-len(orders) :], demand)
        holds = own["uplift_low"] <= truth <= own["uplift_high"], own["floor"]["uplift"] <= truth
        found.setdefault(cover, []).append(
            [*holds, own["uplift"], truth, own["uplift_high"] - own["uplift_low"]]
        )
    lines = []
    for cover, shops in found.items():
        covered, floored, claimed, truth, width = np.sum(shops, axis=0)
        counts = (f"{each:.0f} of {len(shops)}" for each in (covered, floored))
        lines.append([f"{cover:.0%}", *counts, f"{claimed / truth:.2f}", f"±{width / 2 / truth:.0%}"])
    print_table(
        ["Stock, of the rule of thumb", "Interval covers", "Floor holds", "Claimed over true", "Margin"],
        lines,
    )


def measure_time(peers):
    series = ["store", "product"]
    table = peers.ordered(chain(20, 5, 1_334).to_pandas())
    early, seconds = table[peers.is_training(table)], []
    for _ in range(3):
        start = process_time()
        peers.lightgbm_with_lags(table, series)
        middle = process_time()
        netgain.fit(early, make_case(series))
        seconds.append([middle - start, process_time() - middle])
    theirs, ours = np.min(seconds, axis=0)
    line = ["CPU seconds", f"{theirs:.2f}", f"{ours:.2f}", f"{ours / theirs:.1f}"]
    print_table([f"{len(early):,} rows", "LightGBM with lags", "netgain", "Ratio"], [line])


def measure_memory(_):
    """The peak is the whole process's, table included, so run this part alone."""
    table, start = chain(100, 100, 730), process_time()
    netgain.fit(table, make_case(["store", "product"]))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    line = ["10,000 series of 730 days", f"{peak:.1f}", f"{process_time() - start:.0f}"]
    print_table(["Fitting", "Peak GB", "CPU seconds"], [line])


def print_table(header, lines):
    for cells in (header, ["---"] * len(header), *lines):
        print("|", " | ".join(cells), "|")
    print()


def main():
    parts = {
        "money": measure_money,
        "drift": measure_drift,
        "coverage": measure_coverage,
        "time": measure_time,
        "memory": measure_memory,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared"), help="the folder that holds data/")
    parser.add_argument("--only", choices=parts, help="by default, all but memory")
    given = parser.parse_args()
    sys.path.append(str(given.data))
    peers = importlib.import_module("ordering_peers")
    for name in [given.only] if given.only else list(parts)[:-1]:
        parts[name](peers)


if __name__ == "__main__":
    main()
