"""The same comparison under other assumptions. Every policy decides afresh; no model is retrained."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from netgain.case.case import Case
from netgain.case.splits import Splitter, subsample_indices
from netgain.decide.rule_fitting import retune_rules
from netgain.evaluation.comparison import Comparison
from netgain.evaluation.in_memory import InMemory
from netgain.evaluation.ledger import estimate_uplift
from netgain.evaluation.selection import Selection


@dataclass(frozen=True)
class Scenarios:
    """For a comparison in memory. Past `most_lines`, a sample of the rows says how much the result moves."""

    comparison: Comparison
    most_lines: int
    refit_rules: bool = False  # whether `auto` chooses its kind of rule again too
    _cache: dict[tuple[float, ...], Selection] = field(default_factory=dict)

    def select_at(self, **values: float) -> Selection:
        case, whole = self.comparison.case.set(**values), self.comparison.selection
        key = tuple(case.assumed.values())
        if key == tuple(whole.case.assumed.values()) or case.effect:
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
            changed = [each.actions != each.baseline_actions for each in self.comparison.ledgers]
            strata = 2 * lines.outcome.astype(np.intp) + np.any(changed, axis=0)
        index, factor = subsample_indices(Splitter(lines.size, strata), self.most_lines, data.held_out.seed)
        return data.subsample(index, factor)

    @cached_property
    def _stated_on_sample(self) -> Selection:
        return self._select_on_sample(self.comparison.case)

    def _select_on_sample(self, case: Case) -> Selection:
        data, whole = self._sample.with_case(case), self.comparison.selection
        if self.refit_rules:
            ledgers = Comparison.fit(data, whole.candidates).ledgers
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
