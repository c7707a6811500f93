"""The same comparison under other figures. Every policy decides afresh; no model is retrained."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from netgain.appraise.comparison import Comparison
from netgain.appraise.ledger import evidence
from netgain.appraise.standing import Standing
from netgain.case.case import Case
from netgain.case.splits import Layout, thinned


@dataclass
class Scenarios:
    """The standing under other figures. Past `most_lines`, a sample of the rows says how much it moves."""

    comparison: Comparison
    most_lines: int
    rechoose: bool = False  # whether `auto` chooses its kind of rule again too
    _seen: dict[tuple[float, ...], Standing] = field(default_factory=dict)

    def at(self, **values: float) -> Standing:
        case, whole = self.comparison.case.set(**values), self.comparison.standing
        key = _assumed(case)
        if key == _assumed(whole.case) or case.effect:
            return replace(whole, case=case)
        if key not in self._seen:
            found = self._standing(case)
            if self._sample is not self.comparison:
                floor = whole.baseline_gain + found.baseline_gain - self._anchor.baseline_gain
                found = replace(
                    found,
                    baseline_gain=floor,
                    evidence=whole.evidence.moved(self._anchor.evidence, found.evidence),
                )
            self._seen[key] = found
        return replace(self._seen[key], case=case)

    @cached_property
    def _sample(self) -> Comparison:
        whole, trial = self.comparison, self.comparison.trial
        if trial.lines.size <= self.most_lines:
            return whole
        strata = None
        if trial.case.gain:  # the rows that somebody acts on matter most, and may be few
            differs = np.any([ledger.actions != trial.baseline[1] for ledger in whole.ledgers], axis=0)
            strata = 2 * trial.lines.outcome.astype(np.intp) + differs
        kept, factor = thinned(Layout(trial.lines.size, strata), self.most_lines, trial.seed)
        return Comparison(trial.thinned(kept, factor), tuple(c.take(kept) for c in whole.candidates))

    @cached_property
    def _anchor(self) -> Standing:
        return self._standing(self.comparison.case)

    def _standing(self, case: Case) -> Standing:
        trial, whole = self._sample.trial.under(case), self.comparison.standing
        candidates = (c.taught(trial) if self.rechoose else c.retuned(case) for c in self._sample.candidates)
        ledgers = Comparison(trial, tuple(candidates)).ledgers
        found, floor = evidence(ledgers, len(whole.evidence.parts)), float(ledgers[0].baseline_gain.sum())
        found = replace(found, caution=whole.evidence.caution)
        return replace(whole, case=case, evidence=found, baseline_name=trial.baseline[0], baseline_gain=floor)


def _assumed(case: Case) -> tuple[float, ...]:
    return tuple(figure.value for figure in case.assumptions.values())
