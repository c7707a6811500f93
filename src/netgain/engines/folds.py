"""The folds that rules are learned on, and the buckets that are resampled."""

from dataclasses import dataclass
from typing import Any

import narwhals as nw

from netgain.appraise.trial import BUCKETS
from netgain.arrays import Floats, Ints
from netgain.case.splits import Layout
from netgain.engines import draws
from netgain.engines.binding import Bound
from netgain.engines.histogram import likeness, starts
from netgain.engines.sheet import Named, passed, whole


@dataclass(frozen=True)
class Folds:
    count: int  # none, if nothing is learned
    fold: nw.Expr  # in which a row is judged; -1 for the earliest rows, which only teach
    part: nw.Expr  # the fold that a row must not teach; with time, nor any earlier one
    half: nw.Expr
    bucket: nw.Expr
    moments: Floats | None  # a likeness of the judged rows' time

    @classmethod
    def of(cls, bound: Bound, count: int) -> "Folds":
        sheet, time = bound.sheet, bound.case.columns.time
        unit = bound.draw if bound.group is None else bound.group
        dealt = draws.stirred(sheet, unit, 1_234_567_891) % (2 * max(count, 1))
        fold, half, bucket = dealt % max(count, 1), (dealt >= max(count, 1)).cast(nw.Int64), unit % BUCKETS
        if not time:
            fold, half, bucket = sheet.let_each([fold if count else whole(0), half, bucket])
            return cls(count, fold, fold, half, bucket, None)

        moment = bound.numbers[time]
        moments = likeness(sheet, moment, bound.ends(time), bound.size)
        edges = [moments[test[0]] for _, test in Layout(len(moments), time=moments).folds(count, 0)]
        fold = part = sheet.let(passed(moment, edges) - 1 if edges else whole(0))
        moments = moments[moments >= edges[0]] if edges else moments
        if bound.group is None:
            blocks = Layout(len(moments), time=moments).units()
            assert blocks is not None
            bucket = passed(moment, starts(moments, blocks))
        elif edges:
            part = sheet.largest_of(fold, bound.group)  # a group teaches only once it is over
        half, bucket = sheet.let_each([half, bucket])
        return cls(len(edges), fold, part, half, bucket, moments)

    @property
    def keys(self) -> Named:
        return {"fold": self.fold, "part": self.part}

    @property
    def pupils(self) -> range:
        """Those who learn: each fold, and last the policy that is deployed, which learns from every row."""
        return range(self.count + 1)

    def teaches(self, part: nw.Expr | Ints, pupil: int) -> Any:
        if not self.count:
            return part == part
        return part != pupil if self.moments is None else part < pupil
