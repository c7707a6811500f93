"""Measuring the rates under [converts] against control rows."""

import numpy as np

from netgain.arrays import Floats
from netgain.case.case import Case
from netgain.case.payoff import evaluate_formula
from netgain.case.rows import Rows
from netgain.decide.doubly_robust import DoublyRobust

# Of each conversion: the rows that were converted, those that could have been, those assumed to be, and controls.
TERMS = ("converted", "convertible", "assumed", "controls")


def name_terms(case: Case) -> list[str]:
    return [f"{term} {number}" for number in range(len(case.conversions)) for term in TERMS]


def find_conversion_terms(rows: Rows) -> dict[str, Floats]:
    """Each row's part in the sums of `TERMS`. What the treated would have come to is a doubly robust estimate."""
    case, log, estimator, terms = rows.case, rows.log, DoublyRobust(rows), []
    assert log
    assert log.forecast is not None
    for action, source, target, rate in case.conversions:

        def count_rows(outcome: int, action: int = action) -> tuple[Floats, Floats]:
            """Of the treated rows with this outcome: how many more than without treatment, and how many without."""
            has = np.broadcast_to((rows.outcome == outcome)[:, None] * 1.0, (rows.size, len(case.actions)))
            extra, treatment = estimator.against_controls(has, has, log.forecast[:, 0, [outcome]])  # type: ignore[index]
            extra = extra * (treatment == action)
            return extra, has[:, 0] * (log.taken == action) - extra

        extra, convertible = count_rows(source)
        is_split = sum((each.action, each.source) == (action, source) for each in case.conversions) > 1
        converted = count_rows(target)[0] if is_split else -extra
        controls = (log.arm == 0) & (log.propensity < 1)
        terms += [converted, convertible, convertible * evaluate_formula(rate, rows), controls * 1.0]
    return dict(zip(name_terms(case), map(rows.weighted, terms), strict=True))
