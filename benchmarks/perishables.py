"""Ordering perishables: netgain beside three peers on a restaurant's dishes and on generated shops.

The measure is the share of headroom: (gain - gain of the best constant order on the training days) /
(gain with perfect foresight - the same), on later days that nothing was fitted on.
"""

import argparse
from pathlib import Path
from time import perf_counter

import numpy as np
import polars as pl
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import QuantileRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import netgain

PRICE, COST = 10, 4
RATIO = (PRICE - COST) / PRICE
DISHES = ["calamari", "fish", "shrimp", "chicken", "koefte", "lamb", "steak"]
FIRST_JUDGED_DAY = "2015-04-30"
PEERS = {
    "Random forest, mean forecast": RandomForestRegressor(random_state=0),
    "Linear quantile regression": QuantileRegressor(quantile=RATIO, alpha=0),
    "LightGBM quantile": LGBMRegressor(objective="quantile", alpha=RATIO, verbosity=-1),
}


def netgain_orders(past, future):
    case = netgain.Case(
        outcome="demand",
        quantity={
            "name": "order",
            "min": 0,
            "step": 1,
            "gain": f"{PRICE} * min(order, demand) - {COST} * order",
        },
        columns={"time": "date"},
    )
    start = perf_counter()
    policy = netgain.fit(past, case)
    seconds = perf_counter() - start
    return policy.decide(future.drop("demand"))["action"].to_numpy(), seconds


def peer_orders(model, past, future):
    features = past.drop("date", "demand")
    text = [name for name, kind in features.schema.items() if kind == pl.String]
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), text), remainder=StandardScaler()
    )
    start = perf_counter()
    pipeline = make_pipeline(encode, model).fit(features, past["demand"].to_numpy())
    seconds = perf_counter() - start
    return np.rint(pipeline.predict(future.select(features.columns))).clip(0), seconds


def share_of_headroom(orders, past, future):
    demand = future["demand"].to_numpy()
    constant = np.quantile(past["demand"].to_numpy(), RATIO, method="inverted_cdf")
    gain, floor, perfect = (
        (PRICE * np.minimum(order, demand) - COST * order).sum() for order in (orders, constant, demand)
    )
    return (gain - floor) / (perfect - floor)


def cross_validate(table, first_judged_day, peers):
    """Each method's share of headroom and seconds to fit."""
    past, future = (table.filter((pl.col("date") < first_judged_day) == side) for side in (True, False))
    results = {name: peer_orders(model, past, future) for name, model in peers.items()}
    results["netgain"] = netgain_orders(past, future)
    return {name: (share_of_headroom(orders, past, future), took) for name, (orders, took) in results.items()}


def chain(stores, products, days):
    """Demand with weekdays, seasons, weather, holidays, promotions, closed Sundays and a drifting level."""
    rng = np.random.default_rng(0)
    day, store, product = np.indices((days, stores, products)).reshape(3, -1)
    weekday = day % 7
    holiday = (rng.random(days) < 0.03)[day]
    temperature = (10 - 9 * np.cos(np.arange(days) * 2 * np.pi / 365) + rng.normal(0, 3, days))[day]
    promotion = (rng.random((days // 7 + 1, products)) < 0.12)[day // 7, product]
    effects = [
        rng.normal(0, 0.6, stores)[store] + rng.normal(0, 1, products)[product],
        rng.normal(0, 0.2, (7, stores))[np.where(holiday, 6, weekday), store],
        rng.normal(0, 0.15, (7, products))[weekday, product],
        rng.normal(0, 0.01, products)[product] * temperature,
        rng.uniform(0.1, 0.7, products)[product] * promotion,
        rng.normal(0, 0.006, (days, stores)).cumsum(axis=0)[day, store],
    ]
    is_open = (weekday < 6) | (store % 3 > 0)
    return pl.DataFrame(
        {
            "date": (np.datetime64("2018-01-01") + day).astype(str),
            "weekday": np.array(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"])[weekday],
            "store": np.char.add("store ", store.astype(str)),
            "product": np.char.add("product ", product.astype(str)),
            "holiday": holiday.astype(int),
            "temperature": temperature,
            "promotion": promotion.astype(int),
            "demand": rng.poisson(30 * np.exp(sum(effects)) * is_open * rng.gamma(20, 1 / 20, len(day))),
        }
    )


def print_table(header, lines):
    for cells in (header, ["---"] * len(header), *lines):
        print("|", " | ".join(cells), "|")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared"), help="the folder that holds data/")
    restaurant = pl.read_parquet(parser.parse_args().data / "data" / "yaz_restaurant.parquet")

    tables = (restaurant.with_columns(demand=dish).drop(DISHES) for dish in DISHES)
    dishes = [cross_validate(table, FIRST_JUDGED_DAY, PEERS) for table in tables]
    lines = []
    for name in dishes[0]:
        shares, seconds = np.array([dish[name] for dish in dishes]).T
        lines.append([name, *(f"{share:.3f}" for share in (*shares, shares.mean())), f"{seconds.sum():.1f}"])
    print_table(["Method", *DISHES, "Mean", "Seconds to fit"], lines)

    # 130,000 rows train and the next 90 days judge. Only LightGBM, of the peers, is quick at this size.
    shops = chain(stores=20, products=5, days=1390)
    results = cross_validate(shops, shops["date"][130_000], {"LightGBM quantile": PEERS["LightGBM quantile"]})
    print_table(
        ["130,000 rows, 100 store-product pairs", "Share of headroom", "Seconds to fit"],
        [[name, f"{share:.3f}", f"{seconds:.1f}"] for name, (share, seconds) in results.items()],
    )


if __name__ == "__main__":
    main()
