"""What would change the answer: one-way and probabilistic sensitivity analysis, and the value of information."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np

from netgain.arrays import Floats
from netgain.case.case import Case
from netgain.case.schema import Figure
from netgain.case.splits import Splitter, subsample_indices
from netgain.decide.capacity import list_volume_figures
from netgain.decide.rule_fitting import retune_rules
from netgain.errors import InputError
from netgain.evaluation.comparison import Comparison, fit_rules
from netgain.evaluation.in_memory import InMemory
from netgain.evaluation.ledger import estimate_uplift
from netgain.evaluation.selection import Choice, Selection
from netgain.summary import schema

UNSTATED = 0.2  # the swing of a figure with no range of its own
FARTHEST = 10  # flips are sought from zero up to this many times a figure
BISECTIONS = 7
DRAWS = 256


def list_deciding_figures(case: Case) -> list[str]:
    """The figures whose change calls for new decisions, and not only for new arithmetic on the totals."""
    return [*case.assumptions, *list_volume_figures(case)]


@dataclass(frozen=True)
class Scenarios:
    """A comparison in memory under other assumptions. Every policy decides afresh; no model is retrained.

    Past `most_lines`, a sample of the rows says how much the result moves.
    """

    comparison: Comparison
    most_lines: int
    refit_rules: bool = False  # whether `auto` chooses its kind of rule again too
    _cache: dict[tuple[float, ...], Selection] = field(default_factory=dict)

    def select_at(self, **values: float) -> Selection:
        case, whole = self.comparison.case.set(**values), self.comparison.selection
        key, stated = (
            tuple(c.figures[n].value for n in list_deciding_figures(c)) for c in (case, whole.case)
        )
        if key == stated or case.effect:
            return replace(whole, case=case)
        if key not in self._cache:
            found = self._select_on_sample(case)
            if self._sample is not self.comparison.evaluation_set:
                start = self._stated_on_sample
                gain = whole.baseline_gain + found.baseline_gain - start.baseline_gain
                estimates = whole.estimates.shift(start.estimates, found.estimates)
                found = replace(found, baseline_gain=gain, estimates=estimates)
            self._cache[key] = found
        return replace(self._cache[key], case=case)

    @cached_property
    def _sample(self) -> InMemory:
        data = self.comparison.evaluation_set
        assert isinstance(data, InMemory)
        lines, strata = data.held_out.lines, None
        if lines.size <= self.most_lines:
            return data
        if lines.case.actions:  # the rows that somebody acts on matter most, and may be few
            ledgers = self.comparison.ledgers[: len(self.comparison.models)]
            changed = [each.actions != each.baseline_actions for each in ledgers]
            is_usual = lines.outcome == 0 if lines.case.has_numeric_outcome else lines.outcome
            is_explored = lines.log is not None and lines.log.propensity < 0.2
            strata = 4 * is_usual.astype(np.intp) + 2 * is_explored + np.any(changed, axis=0)
        index, factor = subsample_indices(Splitter(lines.size, strata), self.most_lines, data.held_out.seed)
        return data.subsample(index, factor)

    @cached_property
    def _stated_on_sample(self) -> Selection:
        return self._select_on_sample(self.comparison.case)

    def _select_on_sample(self, case: Case) -> Selection:
        data, whole = self._sample.with_case(case), self.comparison.selection
        if self.refit_rules:
            ledgers = list(map(data.ledger, fit_rules(data, whole.candidates)))
        else:
            retuned = (
                replace(c, rules=retune_rules(c.rules, data.models[c.model].rule_data)) if c.rules else c
                for c in whole.candidates
            )
            ledgers = list(map(data.ledger, retuned))
        estimates = estimate_uplift(ledgers, len(whole.estimates.bucket_residuals))
        return replace(
            whole,
            case=case,
            estimates=replace(estimates, margin_factor=whole.estimates.margin_factor),
            baseline_name=data.baseline_name,
            baseline_gain=float(ledgers[0].baseline_gain.sum()),
        )


def analyse_sensitivity(comparison: Comparison) -> schema.Sensitivity | None:
    """Values are net present values where there is a workload, and otherwise uplift on the judged rows."""
    case, stated = comparison.case, comparison.selection
    if case.effect or not case.figures or comparison.evaluation_set.engine:
        return None
    # A weighted sample blurs the runs on which a capacity binds, so it is put off for longer.
    scenarios = Scenarios(
        comparison, 1_000 if case.quantity else 120_000 if list_volume_figures(case) else 60_000
    )
    found: schema.Sensitivity = {
        "measure": "npv" if case.workload else "uplift",
        "value": _net_values(stated)[stated.choice.leader],
        "figures": [_vary_one(scenarios, name, figure) for name, figure in case.figures.items()],
        "chance_right": None,
        "chance_of_gain": None,
        "worth_knowing_all": None,
    }
    if ranged := [figure for figure in found["figures"] if figure["is_ranged"]]:
        levels, draws = _vary_all(scenarios, [figure["name"] for figure in ranged])
        # The last option is to keep the baseline.
        values = np.array([[*np.where(each.thresholds.allowed, _net_values(each), 0), 0] for each in draws])
        found["chance_right"] = float(np.mean([stated.choice.option in d.choice.as_good for d in draws]))
        found["chance_of_gain"] = float(np.mean(values[:, stated.choice.leader] > 0))
        found["worth_knowing_all"] = _evpi(values)
        for figure, worth in zip(ranged, _evppi(levels, values), strict=True):
            figure["worth_knowing"] = worth
    found["figures"].sort(key=lambda figure: -figure["swing"])
    return found


def _net_values(selection: Selection) -> Floats:
    return selection.net_uplift * selection.scale


def _vary_one(scenarios: Scenarios, name: str, figure: Figure) -> schema.VariedFigure:
    stated, value = scenarios.comparison.selection, figure.value
    is_ranged = figure.range != (value, value)
    ends = figure.range if is_ranged else (value - UNSTATED * abs(value), value + UNSTATED * abs(value))

    @cache
    def select_at(other: float) -> Selection:
        try:
            return stated if other == value else scenarios.select_at(**{name: other})
        except InputError:  # the case has no meaning there, as with a division by zero
            return stated

    at_low, at_high = (float(_net_values(select_at(end))[stated.choice.leader]) for end in ends)
    is_share = is_ranged and ends[0] >= 0 and ends[1] <= 1
    farther = [value / 3, value / FARTHEST, 0.0, 3 * value, FARTHEST * value]
    farther = farther if value else [0.01, 0.1, 1.0, 10.0, 100.0]  # zero has no multiples
    reach = {*ends, *(min(other, 1.0) if is_share else other for other in farther)}
    paths = [sorted((v for v in reach if v < value), reverse=True), sorted(v for v in reach if v > value)]
    return {
        "name": name,
        "value": value,
        "low": ends[0],
        "high": ends[1],
        "is_ranged": is_ranged,
        "at_low": at_low,
        "at_high": at_high,
        "swing": abs(at_high - at_low),
        "searched": [min(reach), max(reach)],
        "flips": [flip for path in paths for flip in _find_flips(figure, select_at, [value, *path])],
        "worth_knowing": None,
    }


def _find_flips(
    figure: Figure, select_at: Callable[[float], Selection], path: list[float]
) -> Iterator[schema.Flip]:
    """The first change of verdict along `path`, by bisection. If it only swaps tied candidates, the next too."""
    now, (low, high) = select_at(figure.value).choice, figure.range

    def is_tie(there: Choice) -> bool:
        """Here or there: a lead that is only luck can go either way."""
        return there.option in now.as_good or now.option in there.as_good

    for is_same in (lambda there: there.option == now.option, is_tie):
        step = next((n for n, at in enumerate(path) if not is_same(select_at(at).choice)), None)
        if step is None:
            return
        near, far = path[step - 1], path[step]
        for _ in range(BISECTIONS):
            middle = (near + far) / 2
            near, far = (middle, far) if is_same(select_at(middle).choice) else (near, middle)
        there, at = select_at(far), (near + far) / 2
        option = there.choice.option
        yield {
            "at": at,
            "direction": "above" if far > path[0] else "below",
            "decision": "keep" if option is None else "adopt",
            "choice": there.baseline_name if option is None else there.names[option],
            "among_ties": is_tie(there.choice),
            "in_range": low < high and low <= at <= high,
        }
        if not is_tie(there.choice):
            return


def _vary_all(scenarios: Scenarios, names: list[str]) -> tuple[Floats, list[Selection]]:
    """A Latin hypercube of quantile levels (figures by draws), and the selection in each draw.

    Each figure follows a triangular distribution over its range, which peaks at its value.
    """
    case, stated = scenarios.comparison.case, scenarios.comparison.selection
    # New decisions are slow, so the figures that need them repeat, and the others get more draws.
    deciding = list_deciding_figures(case)
    assumed = sum(name in deciding for name in names)
    period = min(64, 24 * assumed) or DRAWS
    count = period if assumed == len(names) else DRAWS - DRAWS % period
    rng = np.random.default_rng(stated.estimates.seed)
    sizes = [period if name in deciding else count for name in names]
    levels = np.array([np.resize((rng.permutation(size) + 0.5) / size, count) for size in sizes])

    def select(draw: Floats) -> Selection:
        values = {n: _triangular_quantile(case.figures[n], u) for n, u in zip(names, draw, strict=True)}
        try:
            return scenarios.select_at(**values)
        except InputError:
            return stated

    return levels, list(map(select, levels.T))


def _triangular_quantile(figure: Figure, level: float) -> float:
    (low, high), peak = figure.range, figure.value
    if level * (high - low) < peak - low:
        return float(low + np.sqrt(level * (high - low) * (peak - low)))
    return float(high - np.sqrt((1 - level) * (high - low) * (high - peak)))


def _evpi(values: Floats) -> float:
    """The expected value of perfect information, from `values` (draws by options)."""
    return max(0.0, float(values.max(axis=1).mean() - values.mean(axis=0).max()))


def _evppi(levels: Floats, values: Floats) -> list[float]:
    """The same for each figure alone (EVPPI), by an additive regression with one cubic for each."""
    powers = (levels[:, :, None] - 0.5) ** np.arange(1, 4)
    powers -= powers.mean(axis=1, keepdims=True)
    mean = values.mean(axis=0)
    fitted = np.split(np.linalg.lstsq(np.hstack(list(powers)), values - mean)[0], len(levels))
    return [min(_evpi(mean + x @ weights), _evpi(values)) for x, weights in zip(powers, fitted, strict=True)]
