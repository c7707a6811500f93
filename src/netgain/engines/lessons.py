"""One model's rules, learned for each fold from the other folds' aggregates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import narwhals as nw
import numpy as np

from netgain.appraise.trial import Trial
from netgain.decide.calibration import BINS_PER_LOGIT, Calibration, log_odds
from netgain.decide.recipes import FEW_TO_CONTEST, LESSON_ROWS, Lesson, Recipe, clear_winner, uncalibrated
from netgain.decide.rules import Cutoff, Rule
from netgain.decide.scores import Scores
from netgain.engines.acting import Scored, acted
from netgain.engines.cutoffs import JUDGED, Search
from netgain.engines.folds import Folds
from netgain.engines.histogram import likeness
from netgain.engines.payoffs import Limits, Payoffs
from netgain.engines.sheet import floored, number, whole
from netgain.engines.tallies import StandIns, rounded, stand_ins
from netgain.engines.values import on

JOINT_ROWS = 60_000  # with a score for each outcome, cells are many, so fewer rows are tallied
JOINT_BINS_PER_LOGIT = 16


@dataclass(frozen=True)
class Model:
    payoffs: Payoffs
    limits: Limits
    folds: Folds
    scored: Scored
    recipes: Sequence[Recipe]
    seed: int

    def rules(self, recipe: Recipe) -> list[Rule]:
        """For each pupil."""
        if recipe.kind == "cutoff":
            return [replace(self.sides, at=recipe.at) for _ in self.folds.pupils]
        if recipe.kind == "best-cutoff":
            return [self.search.best((pupil, None))[0] for pupil in self.folds.pupils]
        if recipe.kind == "auto":
            return self._contest()
        return [recipe.learn(lesson, self.payoffs.bound.case, self.seed) for lesson in self.lessons]

    @cached_property
    def sides(self) -> Cutoff:
        return Cutoff.between(self.limits.totals, self.scored.about, 0)

    @cached_property
    def search(self) -> Search:
        halves = (None, 0, 1) if any(recipe.kind == "auto" for recipe in self.recipes) else (None,)
        subsets = [JUDGED, *((pupil, half) for pupil in self.folds.pupils for half in halves)]
        grid = next((recipe.grid for recipe in self.recipes if recipe.grid), None)
        marks = [0.5, *(recipe.at for recipe in self.recipes)]
        return Search(self.payoffs, self.folds, self.scored, self.sides, grid, subsets, marks)

    @cached_property
    def lessons(self) -> list[Lesson]:
        parts = self._tally.key("part")
        taught = (np.flatnonzero(self.folds.teaches(parts, pupil)) for pupil in self.folds.pupils)
        return [Lesson(self._tally.rows.take(own), self._scores.take(own)) for own in taught]

    @cached_property
    def judged(self) -> tuple[Trial, Scores]:
        """Stand-ins for the judged rows, for the metrics that ask only for scores and outcomes."""
        edges = np.searchsorted(self._tally.key("fold"), np.arange(max(1, self.folds.count) + 1))
        lines, starts = slice(int(edges[0]), None), (edges - edges[0]).tolist()
        rows = self._tally.rows.take(lines)
        folds = tuple(map(slice, starts, starts[1:]))
        return Trial(rows, folds, self.seed, np.zeros(rows.size, int)), self._scores.take(lines)

    @cached_property
    def _scores(self) -> Scores:
        values = self._tally.table.to_numpy()
        return Scores(
            values[:, 0] if self._is_lone else values, self.scored.about, self.scored.are_probabilities
        )

    @property
    def _is_lone(self) -> bool:
        return len(self.scored.values) == 1

    @property
    def _most(self) -> int:
        return LESSON_ROWS if self._is_lone else JOINT_ROWS // len(self.scored.values)

    @cached_property
    def _tally(self) -> StandIns:
        bound, scored = self.payoffs.bound, self.scored
        fineness = BINS_PER_LOGIT if self._is_lone else JOINT_BINS_PER_LOGIT
        if scored.are_probabilities:
            bins = [
                floored(on(bound.sheet, partial(log_odds, is_lone=self._is_lone), v) * fineness + 0.5)
                for v in scored.values
            ]
        else:
            typical = likeness(bound.sheet, scored.values[0], scored.ends, bound.size)
            low, centre, high = np.quantile(typical, [0.05, 0.5, 0.95])
            scale = float(high - low) or float(np.ptp(typical)) or 1.0
            bins = [rounded(value - number(centre), scale, 16 * fineness) for value in scored.values]
        values = {str(n): value for n, value in enumerate(scored.values)}
        return stand_ins(bound, self._most, self.folds.keys, values, dict(zip(values, bins, strict=True)))

    def _contest(self) -> list[Rule]:
        """What each rival earns beyond calibrated expected gain, on each pupil's own lesson."""
        payoffs, scored = self.payoffs, self.scored
        sheet, weight = payoffs.bound.thinned(self._most)
        raw = uncalibrated(payoffs.bound.case)
        sums: dict[str, nw.Expr] = {}
        rivals: list[dict[str, Rule]] = [{} for _ in self.lessons]
        for pupil, lesson in enumerate(self.lessons):
            calibration, cells = lesson.calibrated.calibration, payoffs.foreseen(sheet, pupil)
            assert isinstance(calibration, Calibration)
            trials: list[tuple[Rule, list[Rule], nw.Expr | int]] = []
            if scored.are_probabilities and not calibration.changes_nothing:
                trials.append((raw, [raw], 0))
            if self._is_lone:  # each half, by the other's cut-off
                halves: list[Rule] = [self.search.best((pupil, half))[0] for half in (1, 0)]
                trials.append((self.search.best((pupil, None))[0], halves, self.folds.half))
            if lesson.rows.size < FEW_TO_CONTEST or not trials:
                continue
            standard = payoffs.earned(sheet, acted(sheet, [lesson.calibrated], 0, scored, cells, whole(0)))
            counted = weight * self.folds.teaches(self.folds.part, pupil).cast(nw.Float64)
            for rival, rules, index in trials:
                gain = payoffs.earned(sheet, acted(sheet, rules, index, scored, cells, whole(0)))
                lead, key = sheet.let((gain - standard) * counted), str(len(sums))
                sums |= {key: lead, f"{key} squared": lead * lead}
                rivals[pupil][key] = rival
        found = sheet.tally(sums=sums).row(0, named=True) if sums else {}
        return [
            clear_winner(lesson.calibrated, [(r, found[k], found[f"{k} squared"]) for k, r in own.items()])
            for lesson, own in zip(self.lessons, rivals, strict=True)
        ]
