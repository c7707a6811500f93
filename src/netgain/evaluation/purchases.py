"""What a candidate buys from priced sources: its bill, the shares consulted, and which rows take which path."""

import numpy as np

from netgain.case import payoff
from netgain.evaluation.ledger import Ledger
from netgain.summary import schema
from netgain.summary.action import SELDOM

MOST_PATHS, SAMPLED_LINES = 8, 50_000


def measure_bill(ledger: Ledger) -> schema.Bill:
    rows, names = ledger.held_out.counted, ledger.held_out.case.sources
    if ledger.purchases is None:
        return {"bill": 0.0, "consulted": dict.fromkeys(names, 0.0)}
    shares = rows.weight @ (ledger.purchases > 0) / rows.total_weight
    bill = float(rows.weight @ payoff.price_purchases(rows, ledger.purchases))
    return {"bill": bill, "consulted": dict(zip(names, shares, strict=True))}


def describe_purchases(ledger: Ledger) -> schema.Purchases | None:
    if ledger.purchases is None or not ledger.purchases.any():
        return None
    whole, names = ledger.held_out.counted, np.array([*ledger.held_out.case.sources])
    index, rows = whole.sample(SAMPLED_LINES, ledger.held_out.seed)
    orders, path = np.unique(ledger.purchases[index].astype(np.int8), axis=0, return_inverse=True)
    stakes = payoff.find_largest_stakes(payoff.matrix(rows))
    weights, staked = (np.bincount(path.ravel(), rows.weight * each) for each in (1, stakes))
    paths: list[schema.PurchasePath] = [
        {
            "sources": names[orders[n].argsort(kind="stable")][np.sort(orders[n]) > 0].tolist(),
            "share": float(weights[n] / rows.total_weight),
            "stake": float(staked[n] / weights[n]),
        }
        for n in np.argsort(-weights, kind="stable")[:MOST_PATHS]
        if weights[n] >= rows.total_weight / 1_000
    ]
    always = whole.weight @ payoff.price_purchases(whole, (ledger.purchases > 0).mean(axis=0) >= SELDOM)
    return {"paths": paths, "bill_if_always": float(always)}
