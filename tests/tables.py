"""Small generated tables and cases that many tests share."""

import numpy as np
import polars as pl

from netgain import Case

# The data set of each shared case.
TABLES = {
    "bank_marketing": "bank_marketing",
    "card_fraud": "creditcard",
    "card_fraud_alerts": "creditcard",
    "card_fraud_review": "creditcard",
    "donor_mailing": "kdd98_donor_sample",
    "emergency_triage": "ktas_triage",
    "fetal_care": "fetal_health",
    "insurance_claims": "porto_seguro_sample",
    "job_scheduling": "hpc_cv",
    "perishable_steak": "yaz_restaurant",
    "tv_churn": "tv_churn",
    "vub_credit": "vub_credit",
}
SIMPLE = {
    "unit": "USD",
    "outcome": "fraud",
    "outcomes": {"good": 0, "fraud": 1},
    "baseline": "approve",
    "gain": {"approve": {"good": "0.02 * amount", "fraud": "-0.98 * amount"}, "block": 0},
}


def simple(**changes):
    """Approving a good payment earns 2% of it, approving a fraud loses 98%, and blocking earns nothing."""
    return Case(**SIMPLE | changes)


def payments(rows=2_000, seed=0, signal=1.5, offset=-3.5):
    """`score` is each payment's true chance of fraud, which `x1` and `x2` determine."""
    rng = np.random.default_rng(seed)
    x1, x2 = rng.normal(size=(2, rows))
    score = 1 / (1 + np.exp(-(offset + signal * (x1 + 0.5 * x2))))
    amount = rng.lognormal(4, 0.8, rows).round(2)
    fraud = (rng.random(rows) < score).astype(int)
    return pl.DataFrame({"x1": x1, "x2": x2, "amount": amount, "score": score, "fraud": fraud})


def only(result):
    """The summary of a result's one candidate."""
    (candidate,) = result.to_dict()["candidates"]
    return candidate


def codes(result):
    return {check["code"] for check in result.to_dict()["checks"]}
