"""The same comparison under other figures. Every policy decides afresh; no model is retrained."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from netgain.case.case import Case
from netgain.case.splits import Splitter, subsample_indices
from netgain.evaluation.comparison import Comparison
from netgain.evaluation.ledger import estimate_uplift
from netgain.evaluation.selection import Selection


@dataclass
class Scenarios:
    """The standing under other figures. Past `most_lines`, a sample of the rows says how much it moves."""

    comparison: Comparison
    most_lines: int
    rechoose: bool = False  # whether `auto` chooses its kind of rule again too
    _seen: dict[tuple[float, ...], Selection] = field(default_factory=dict)

    def at(self, **values: float) -> Selection:
        case, whole = self.comparison.case.set(**values), self.comparison.selection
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
                    estimates=whole.estimates.moved(self._anchor.estimates, found.estimates),
                )
            self._seen[key] = found
        return replace(self._seen[key], case=case)

    @cached_property
    def _sample(self) -> Comparison:
        whole, held_out = self.comparison, self.comparison.held_out
        if held_out.lines.size <= self.most_lines:
            return whole
        strata = None
        if held_out.case.gain:  # the rows that somebody acts on matter most, and may be few
            differs = np.any([ledger.actions != held_out.baseline[1] for ledger in whole.ledgers], axis=0)
            strata = 2 * held_out.lines.outcome.astype(np.intp) + differs
        kept, factor = subsample_indices(
            Splitter(held_out.lines.size, strata), self.most_lines, held_out.seed
        )
        return Comparison(held_out.subsample(kept, factor), tuple(c.take(kept) for c in whole.candidates))

    @cached_property
    def _anchor(self) -> Selection:
        return self._standing(self.comparison.case)

    def _standing(self, case: Case) -> Selection:
        held_out, whole = self._sample.held_out.with_case(case), self.comparison.selection
        candidates = (
            c.taught(held_out) if self.rechoose else c.retuned(case) for c in self._sample.candidates
        )
        ledgers = Comparison(held_out, tuple(candidates)).ledgers
        found, floor = (
            estimate_uplift(ledgers, len(whole.estimates.bucket_residuals)),
            float(ledgers[0].baseline_gain.sum()),
        )
        found = replace(found, margin_factor=whole.estimates.margin_factor)
        return replace(
            whole, case=case, estimates=found, baseline_name=held_out.baseline[0], baseline_gain=floor
        )


def _assumed(case: Case) -> tuple[float, ...]:
    return tuple(figure.value for figure in case.assumptions.values())
