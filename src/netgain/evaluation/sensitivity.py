"""What would change the answer: one-way and probabilistic sensitivity analysis, and the value of information."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import islice, pairwise

import numpy as np

from netgain.arrays import Floats, limit_blas
from netgain.case.case import Case
from netgain.case.schema import Figure
from netgain.case.splits import Splitter, subsample_indices
from netgain.decide.capacity import list_volume_figures
from netgain.decide.rule_fitting import retune_rules
from netgain.errors import InputError
from netgain.evaluation.comparison import Comparison, fit_rules
from netgain.evaluation.in_memory import InMemory
from netgain.evaluation.ledger import Ledger, estimate_uplift
from netgain.evaluation.plan import describe_plan
from netgain.evaluation.selection import Selection
from netgain.summary import schema
from netgain.summary.phrases import half_width

UNSTATED = 0.2  # the swing of a figure with no range of its own
MULTIPLES = (0.1, 1 / 3, 3, 10)  # of a figure; a threshold that is farther away is no risk
BISECTIONS = 7
DRAWS = 256
MOST_FLIPS = 3  # on each side of a figure
MOST_REFITTED = 300_000  # rows that rules are fitted on, over all folds and candidates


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
    keeps_plans: bool = True
    _cache: dict[tuple[float, ...], tuple[Selection, list[schema.Plan]]] = field(
        default_factory=dict, init=False
    )

    @classmethod
    def from_comparison(cls, comparison: Comparison) -> "Scenarios":
        """Budgets are counts and not seconds, so that the same inputs give the same figures on any machine."""
        case, data = comparison.case, comparison.evaluation_set
        # A weighted sample blurs the runs on which a capacity binds, so it is put off for longer.
        most_lines = 1_000 if case.quantity else 120_000 if list_volume_figures(case) else 60_000
        if data.engine:
            return cls(comparison, most_lines)
        fitted = (c for c in comparison.candidates if c.rule_spec and c.rule_spec.kind == "auto")
        rows = sum(sample.rows.size for c in fitted for sample in data.models[c.model].rule_data.samples)
        is_trained = any(
            c.is_trained for c in comparison.candidates
        )  # then `--set` would retrain, and differ anyway
        return cls(comparison, most_lines, refit_rules=rows <= MOST_REFITTED / (10 if is_trained else 1))

    @property
    def is_exact(self) -> bool:
        return self.refit_rules and self._sample is self.comparison.evaluation_set

    def select_at(self, **values: float) -> Selection:
        return self.decide_at(**values)[0]

    def decide_at(self, **values: float) -> tuple[Selection, list[schema.Plan]]:
        """The selection, and what each candidate does."""
        case, whole = self.comparison.case.set(**values), self.comparison.selection
        key, stated = (
            tuple(c.figures[n].value for n in list_deciding_figures(c)) for c in (case, whole.case)
        )
        if key == stated:
            return replace(whole, case=case), self._stated_plans
        if key not in self._cache:
            found, ledgers = self._select_on_sample(case)
            if self._sample is not self.comparison.evaluation_set:
                start = self._stated_on_sample
                gain = whole.baseline_gain + found.baseline_gain - start.baseline_gain
                estimates = whole.estimates.shift(start.estimates, found.estimates)
                found = replace(found, baseline_gain=gain, estimates=estimates)
            self._cache[key] = found, [describe_plan(each) for each in ledgers if self.keeps_plans]
        return replace(self._cache[key][0], case=case), self._cache[key][1]

    @cached_property
    def _stated_plans(self) -> list[schema.Plan]:
        return list(map(describe_plan, self.comparison.ledgers))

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
        return self._select_on_sample(self.comparison.case)[0]

    def _select_on_sample(self, case: Case) -> tuple[Selection, list[Ledger]]:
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
        ), ledgers


def analyse_sensitivity(scenarios: Scenarios) -> schema.Sensitivity | None:
    """Values are net present values where there is a workload, and otherwise uplift on the judged rows."""
    case = scenarios.comparison.case
    if case.effect or not case.figures or scenarios.comparison.evaluation_set.engine:
        return None
    with limit_blas(with_scipy=False):
        return _vary_figures(scenarios)


def _vary_figures(scenarios: Scenarios) -> schema.Sensitivity:
    case, stated = scenarios.comparison.case, scenarios.comparison.selection
    found: schema.Sensitivity = {
        "measure": "npv" if case.workload else "uplift",
        "value": _net_values(stated)[stated.choice.leader],
        "figures": [_vary_one(scenarios, name, figure) for name, figure in case.figures.items()],
        "chance_right": None,
        "chance_of_gain": None,
        "worth_knowing_all": None,
    }
    if ranged := [figure for figure in found["figures"] if figure["is_ranged"]]:
        levels, draws = _vary_all(
            replace(scenarios, refit_rules=False, keeps_plans=False), [figure["name"] for figure in ranged]
        )
        # The last option is to keep the baseline.
        values = np.array([[*np.where(each.thresholds.allowed, _net_values(each), 0), 0] for each in draws])
        found["chance_right"] = float(np.mean([_is_same_answer(stated, draw) for draw in draws]))
        found["chance_of_gain"] = float(np.mean(values[:, stated.choice.leader] > 0))
        found["worth_knowing_all"] = _evpi(values)
        for figure, worth in zip(ranged, _evppi(levels, values), strict=True):
            figure["worth_knowing"] = worth
    found["figures"].sort(key=lambda figure: -figure["swing"])
    return found


def _net_values(selection: Selection) -> Floats:
    return selection.net_uplift * selection.scale


def list_trial_values(figure: Figure) -> tuple[tuple[float, float], list[float]]:
    """A figure's two ends, and all of the values at which the verdict is worked out, rising."""
    value, (low, high) = figure.value, figure.range
    is_share = 0 <= low < high <= 1
    if low == high:
        low, high = (float(f"{value + sign * UNSTATED * abs(value):.10g}") for sign in (-1, 1))
    farther = (
        [float(f"{value * times:.2g}") for times in MULTIPLES] if value else [0.01, 0.1, 1.0, 10.0, 100.0]
    )
    return (low, high), sorted({low, value, high, *(min(v, 1.0) if is_share else v for v in farther)})


def _vary_one(scenarios: Scenarios, name: str, figure: Figure) -> schema.VariedFigure:
    stated, value, (ends, tried) = scenarios.comparison.selection, figure.value, list_trial_values(figure)

    @cache
    def select_at(other: float) -> Selection:
        try:
            return stated if other == value else scenarios.select_at(**{name: other})
        except InputError:  # the case has no meaning there, as with a division by zero
            return stated

    at_low, at_high = (float(_net_values(select_at(end))[stated.choice.leader]) for end in ends)
    paths = [[v for v in reversed(tried) if v <= value], [v for v in tried if v >= value]]
    return {
        "name": name,
        "value": value,
        "low": ends[0],
        "high": ends[1],
        "is_ranged": figure.range != (value, value),
        "at_low": at_low,
        "at_high": at_high,
        "at_ends": [_state_verdict_figures(select_at(end)) for end in ends],
        "swing": abs(at_high - at_low),
        "searched": [tried[0], tried[-1]],
        "flips": [
            flip for path in paths for flip in islice(_find_flips(figure, select_at, path), MOST_FLIPS)
        ],
        "worth_knowing": None,
    }


def _state_verdict_figures(selection: Selection) -> schema.VerdictFigures:
    choice, schedule = selection.choice, selection.schedule
    margin, a_year = (
        half_width(choice.low, choice.high),
        schedule.rows_a_year / selection.weight if schedule else 1,
    )
    net = selection.promise - selection.thresholds.running_cost[choice.leader]
    return {
        "uplift": {"value": selection.promise * a_year, "margin": margin and margin * a_year},
        "net": {"value": net * selection.scale, "margin": margin and margin * selection.scale},
    }


def _is_same_answer(one: Selection, other: Selection) -> bool:
    """A lead that is only luck can go either way, so a swap between tied candidates is no change."""
    if not (one.choice.adopt or other.choice.adopt):
        return one.baseline_name == other.baseline_name
    return one.choice.option in other.choice.as_good or other.choice.option in one.choice.as_good


def _find_flips(
    figure: Figure, select_at: Callable[[float], Selection], path: list[float]
) -> Iterator[schema.Flip]:
    """Each change of answer along `path`, by bisection."""
    now, (low, high) = select_at(figure.value), figure.range
    for near, end in pairwise(path):
        while not _is_same_answer(now, select_at(end)):
            far = end
            for _ in range(BISECTIONS):
                middle = (near + far) / 2
                near, far = (middle, far) if _is_same_answer(now, select_at(middle)) else (near, middle)
            now, at, near = select_at(far), (near + far) / 2, far
            yield {
                "at": at,
                "direction": "above" if far > path[0] else "below",
                "decision": "adopt" if now.choice.adopt else "keep",
                "choice": now.names[now.choice.leader] if now.choice.adopt else now.baseline_name,
                "among_ties": False,
                "in_range": low < high and low <= at <= high,
            }


def _vary_all(scenarios: Scenarios, names: list[str]) -> tuple[Floats, list[Selection]]:
    """A Latin hypercube of quantile levels (figures by draws), and the selection in each draw.

    Each figure follows a triangular distribution over its range, which peaks at its value.
    """
    case, stated = scenarios.comparison.case, scenarios.comparison.selection
    # New decisions are slow, so the figures that need them repeat, and the others get more draws.
    deciding = list_deciding_figures(case)
    assumed = sum(name in deciding for name in names)
    period = min(48, 24 * assumed) or DRAWS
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
