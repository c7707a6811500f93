"""Why each row got its action: the forecast, the runner-up, the margin over it, and the features behind it.

A feature's effect is found by occlusion: the row is forecast again with typical values in place of its own. That
asks only for predictions, so it is the same for every kind of model.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import polars as pl

from netgain.arrays import Array, Floats, Ints
from netgain.case.rows import Rows
from netgain.decide.predictive_distribution import average
from netgain.decide.problems import problem_of
from netgain.decide.scores import Scores
from netgain.deploy.fitted_policy import FittedPolicy
from netgain.files.options import strip_verbatim

MOST_REASONS = 3
NEGLIGIBLE = 0.01  # of the row's largest effect
CELLS = 4_000_000  # of altered rows at a time, each of which has at least `LEAST_WIDTH` for its forecast
LEAST_WIDTH = 50

Measure = Callable[[Ints, Rows, Floats], Floats]  # of rows at these positions, with their forecasts


def explain_actions(
    fitted: FittedPolicy, table: pl.DataFrame, rows: Rows, scores: Scores, actions: Array
) -> list[Array]:
    """For each row: the chance of each named outcome, the runner-up, the margin over it, and the reasons."""
    case, problem, forecast = rows.case, problem_of(rows.case), fitted.calibrator.forecast(scores)
    runner_up, margin = problem.find_runner_up(rows, forecast, actions)

    def measure(at: Ints, rows: Rows, forecast: Floats) -> Floats:
        if case.quantity:  # a best quantity is about level with its neighbours, whatever the features
            return average(forecast)
        own, other = (problem.expected_gain(rows, forecast, each[at]) for each in (actions, runner_up))
        return rows.weighted(own - other)

    if scores.purchases is not None:
        sources = np.array([*case.sources])
        reasons = [", ".join(sources[order.argsort()][np.sort(order) > 0]) for order in scores.purchases]
    elif names := fitted.source.feature_names:
        parts = _compute_effects(fitted, table, rows, measure)
        reasons = [text for effects in parts for text in _describe(names, effects)]
    else:  # nothing is known of what is behind saved scores
        reasons = [", ".join(sorted(fitted.source.needs.columns))] * rows.size
    forecast = forecast[np.arange(rows.size), actions] if forecast.ndim == 3 else forecast
    chances = forecast.T.astype(float) if case.outcome_names else ()
    return [*chances, problem.decode_actions(runner_up), rows.weighted(margin), np.array(reasons, object)]


def _compute_effects(
    fitted: FittedPolicy, table: pl.DataFrame, rows: Rows, measure: Measure
) -> Iterator[Floats]:
    """The measure, less its mean over a feature's typical values: rows by features, a block of rows at a time."""
    typical, names = fitted.typical_rows, fitted.source.feature_names
    known = pl.concat([typical, table[typical.columns]], how="vertical_relaxed", rechunk=True)
    # Each row has one copy as it is, and then one for each typical value of each feature.
    copies = 1 + len(names) * typical.height
    firsts = {name: 1 + place * typical.height for place, name in enumerate(names)}
    step = max(1, CELLS // (copies * max(known.width, LEAST_WIDTH)))
    for start in range(0, rows.size, step):
        at = np.repeat(np.arange(start, min(start + step, rows.size)), copies)
        altered = []
        for column in known.get_columns():
            index = (at + typical.height).astype(np.uint32).reshape(-1, copies)
            if first := firsts.get(strip_verbatim(column.name)):
                index[:, first : first + typical.height] = np.arange(typical.height)
            altered.append(column.gather(index.ravel()))
        seen, scores = fitted.predict(pl.DataFrame(altered), rows.take(at))
        values = measure(at, seen, fitted.calibrator.forecast(scores)).reshape(-1, copies)
        yield (values[:, :1] - values[:, 1:]).reshape(len(values), len(names), -1).mean(axis=2)


def _describe(names: Sequence[str], effects: Floats) -> Iterator[str]:
    """Each row's largest effects, as in 'debt (+41.2), age (-3.05)'."""
    order = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :MOST_REASONS]
    for places, sizes in zip(order.tolist(), np.take_along_axis(effects, order, 1).tolist(), strict=True):
        yield ", ".join(
            f"{names[place]} ({float(f'{size:.3g}'):+.12g})"
            for place, size in zip(places, sizes, strict=True)
            if abs(size) > NEGLIGIBLE * abs(sizes[0])
        )
