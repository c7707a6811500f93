"""Post-stratification: weights that give a table which was sampled by outcome the population's shares."""

from dataclasses import replace

import numpy as np

from netgain.arrays import Floats
from netgain.case.case import Case
from netgain.case.rows import Rows
from netgain.errors import InputError


def weigh_to_population(rows: Rows) -> Rows:
    if not rows.case.population:
        return rows
    sampled = np.bincount(rows.outcome, rows.weights, len(rows.case.outcome_names)).astype(float)
    return replace(rows, weights=rows.weight * find_outcome_weights(rows.case, sampled)[rows.outcome])


def find_outcome_weights(case: Case, sampled: Floats) -> Floats:
    """A factor for each outcome, from its total weight in the table. The table's total weight stays as it is.

    The outcomes that `population` leaves out share the rest as they do in the table.
    """
    if not case.outcome_names:
        raise InputError("`population` gives shares of named outcomes. For a quantity, use `columns.weight`.")
    stated = list(case.population_shares)
    shares = sampled.copy()
    shares[stated] = 0
    if len(stated) < len(sampled) and not shares.any():
        raise InputError("The table has only outcomes that `population` names, so none can make up the rest.")
    shares *= (1 - sum(case.population.values())) / (shares.sum() or 1)
    shares[stated] = list(case.population_shares.values())
    if absent := [case.outcome_names[index] for index in stated if not sampled[index]]:
        raise InputError(
            f"`population` gives {absent[0]!r} a share, but no row of the table has that outcome."
        )
    return np.asarray(shares / shares.sum() * sampled.sum() / np.where(sampled > 0, sampled, 1))
