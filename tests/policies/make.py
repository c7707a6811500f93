"""Write a small policy of each model family in the current format: `python tests/policies/make.py`.

Run it when the format gets a new number, and keep the folders of earlier formats: they must go on loading.
"""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

import netgain
from netgain.policy_file.save_load import FORMAT

NEW_ROWS = 12
PAYMENTS = {
    "outcome": "fraud",
    "baseline": "approve",
    "assumptions": {"fee": 0.1},
    "gain": {"approve": {0: "fee * amount", 1: "-amount"}, "block": 0},
}
ORDERS = {
    "outcome": "demand",
    "quantity": {"name": "order", "min": 0, "step": 1, "gain": "10 * min(order, demand) - 4 * order"},
    "columns": {"time": "day"},
}
CLAIMS = PAYMENTS | {
    "gain": {"approve": {0: "fee * amount", 1: "-loss"}, "block": 0},
    "columns": {"known_later": ["loss"]},
    "capacity": {"block": {"share": 0.1}},
}
PRICED = PAYMENTS | {"sources": {"lookup": {"columns": "z", "price": 0.2}}}
TRIAL = PAYMENTS | {"history": {"action": "arm", "changes": True, "randomised": True}}
SAMPLED = PAYMENTS | {"population": {1: 0.2}, "accept": ["unused-costs"]}


def table(rows, seed):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, rows))
    shop = rng.choice(["north", "south", "web"], rows)
    score = 1 / (1 + np.exp(2 - x - 2 * (np.abs(z) > 1) - (shop == "web")))
    fraud = (rng.random(rows) < score).astype(int)
    return pl.DataFrame(
        {
            "x": x.round(3),
            "z": z.round(3),
            "shop": shop,
            "day": [date(2025, 1, 1) + timedelta(n // 3) for n in range(rows)],
            "amount": rng.lognormal(3, 0.5, rows).round(2),
            "score": (score**2).round(4),
            "fraud": fraud,
            "loss": pl.Series(rng.lognormal(3, 0.5, rows)).set(pl.Series(fraud == 0), None),
            "demand": rng.poisson(np.exp(2 + 0.3 * x + (np.abs(z) > 1))),
        }
    )


def export(rows, seed):
    """`table` with a large category, free text, a code for unknown, and a score that runs the other way."""
    data, rng = table(rows, seed), np.random.default_rng([seed, 1])
    hint = (data["fraud"].to_numpy() == 1) ^ (rng.random((2, rows)) < 0.2)
    seller = 2 * rng.integers(0, 10, rows) + (hint[0] ^ (data["z"].to_numpy() > 0))
    words = rng.choice(["box", "gift", "door", "ring", "call", "back", "leave", "at"], (rows, 4))
    return data.with_columns(
        seller=pl.Series([f"s{n}" for n in seller]),
        note=pl.Series(
            [
                " ".join([*own, "rush" if is_rushed else "later"])
                for own, is_rushed in zip(words, hint[1], strict=True)
            ]
        ),
        age=np.where(rng.random(rows) < 0.1, 999, rng.integers(18, 80, rows)),
        points=(800 - 400 * pl.col("score")).round(),
    )


def policies():
    data, features = table(200, seed=0), ["x", "z", "shop", "day", "amount"]
    payments, orders = data.select(*features, "fraud"), data.select(*features, "demand")
    for model in ("naive-bayes", "logistic", "tree", "lightgbm", "xgboost", "auto"):
        yield model, netgain.fit(payments, netgain.Case(**PAYMENTS), model)
    for model, rule in (("constant", "as-forecast"), ("auto", "auto")):
        yield f"quantity-{model}", netgain.fit(orders, netgain.Case(**ORDERS), model, rule=rule)
    yield (
        "later-amounts",
        netgain.fit(data.select(*features, "fraud", "loss"), netgain.Case(**CLAIMS), "logistic"),
    )
    yield (
        "scores",
        netgain.evaluate(data, netgain.Case(**PAYMENTS), scores="score", rules="best-cutoff").policy(),
    )
    wide = export(1_200, seed=0).select(*features, "seller", "note", "age", "fraud")
    yield "encoded", netgain.fit(wide, netgain.Case(**SAMPLED), "logistic")
    points = netgain.evaluate(
        export(200, seed=0), netgain.Case(**PAYMENTS), scores="points", rules="best-cutoff"
    )
    yield "points", points.policy()
    yield (
        "sources",
        netgain.fit(table(600, seed=0).select("x", "z", "amount", "fraud"), netgain.Case(**PRICED)),
    )
    large = table(4_000, seed=0).with_columns(
        arm=np.random.default_rng(0).choice(["approve", "block"], 4_000)
    )
    moved = large.with_columns(
        fraud=pl.when((pl.col("arm") == "block") & (pl.col("x") + pl.col("amount").log() > 3))
        .then(0)
        .otherwise("fraud")
    )
    yield "effects-auto", netgain.fit(moved.select("x", "z", "amount", "fraud", "arm"), netgain.Case(**TRIAL))
    unmoved = large[:300].select("x", "z", "amount", "fraud", "arm")
    yield "effects-alike", netgain.fit(unmoved, netgain.Case(**TRIAL))
    trial = data.with_columns(arm=np.random.default_rng(0).choice(["approve", "block"], data.height))
    for model in ("s-learner", "t-learner", "linear"):
        yield (
            f"effects-{model}",
            netgain.fit(trial.select(*features, "fraud", "arm"), netgain.Case(**TRIAL), model),
        )
    yield (
        "uplift-scores",
        netgain.evaluate(trial, netgain.Case(**TRIAL), scores="score", rules="expected-gain").policy(),
    )
    shops = table(1_200, seed=0).select("x", "day", "demand", shop=pl.Series(["north", "south", "web"] * 400))
    by_shop = netgain.Case(**ORDERS | {"columns": {"time": "day", "series": "shop"}})
    yield "quantity-series", netgain.fit(shops, by_shop, "linear")
    yield (
        "quantity-recent",
        netgain.fit(shops[:90], by_shop.changed(quantity=ORDERS["quantity"] | {"lead_days": 1})),
    )


def main():
    folder = Path(__file__).parent / f"format-{FORMAT}"
    folder.mkdir(exist_ok=True)
    rows, decided = export(NEW_ROWS, seed=1), {}
    for name, policy in policies():
        policy.save(folder / f"{name}.policy")
        decided[name] = policy.decide(rows).select("action", "expected_gain").to_dict(as_series=False)
    rows.write_csv(folder / "rows.csv")
    lines = (f"{json.dumps(name)}: {json.dumps(found)}" for name, found in decided.items())
    (folder / "decided.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
