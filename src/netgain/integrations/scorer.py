"""A scikit-learn scorer that gives the total gain of the rows that it is shown."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import polars as pl

from netgain.api.inputs import CaseLike, Data, Input, load_case
from netgain.arrays import Array
from netgain.case import payoff
from netgain.case.case import Case
from netgain.case.labels import encode
from netgain.case.rows import Rows
from netgain.decide.baseline import stated_action
from netgain.decide.problems import problem_of
from netgain.decide.rationing import choose_actions
from netgain.decide.rule_fitting import parse_rules
from netgain.decide.rules import AsForecast, Cutoff
from netgain.decide.scores import Scores
from netgain.errors import InputError, find, listing, plain
from netgain.evaluation.score_columns import resolve_pos_label
from netgain.files.frames import series_from_values
from netgain.files.readers import read_table
from netgain.inputs.required_columns import required_columns
from netgain.integrations.estimator import MoneyClassifier
from netgain.integrations.row_lookup import as_frame, look_up_rows, resolve_columns, with_outcome
from netgain.learn.classification.losses import regrets, smoothed_regret, to_logits
from netgain.learn.classification.tuning import SHARPNESS
from netgain.learn.delayed_amounts import fit_delayed_amounts, forecast_delayed_amounts
from netgain.learn.sklearn_adapter import predict_class_scores

RULES = ("expected-gain", "smoothed", "predict")


def scorer(
    case: CaseLike, data: Data = None, rule: str | float = "expected-gain", *, score_for: object = None
) -> "Scorer":
    """For `scoring=` in scikit-learn: the total gain of an estimator's actions, in the case's unit.

    Args:
        data: The table in which to look up the payoff's columns, where X lacks them.
        rule: How a plain classifier acts: "expected-gain" on its probabilities; a fixed cut-off; "predict",
            which takes its labels as true; or "smoothed", a less noisy form of the first, for tuning.
        score_for: The outcome that a cut-off is about, unless it is 1, true or yes.

    >>> import netgain, polars as pl
    >>> case = netgain.Case(outcome="fraud", gain={"approve": {"0": 1, "1": "-amount"}, "block": 0})
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = pl.DataFrame({"amount": [5, 8, 50]}), [0, 0, 1]
    >>> netgain.scorer(case)(DecisionTreeClassifier().fit(X, y), X, y)
    2.0
    """
    case = load_case(case)
    if case.effect:
        raise InputError(f"The case has no payoff to score by. Pass scoring={case.effect!r} instead.")
    if case.gain and not case.outcome_names:
        raise InputError("The case names no outcome. List them under `outcomes`.")
    if (kind := plain(rule).replace("_", "-")) in RULES:
        if kind == "smoothed" and (case.quantity or case.capacity):
            raise InputError("The rule smoothed needs a case with [gain] and no [capacity].")
        rule = kind
    elif (rule_spec := parse_rules(rule, None, case)[0]).kind == "cutoff":
        rule = rule_spec.at
    else:
        raise InputError(
            f"A scorer can't learn the rule {rule!r} from the rows that it judges. Give a cut-off or one of "
            f"{listing(RULES)}, or wrap the estimator in netgain.MoneyClassifier, which learns its own rule."
        )
    pos_label = resolve_pos_label(case, score_for) if isinstance(rule, float) else 1
    table = data if data is None or hasattr(data, "iloc") else read_table(data).frame
    return Scorer(case, table, rule, pos_label)


class _NoMetricError(InputError, AttributeError):
    """An `AttributeError` too, so that `hasattr` and `inspect` can still look a scorer over."""


@dataclass(frozen=True)
class _LastCall:
    """Rows that were valued, and a digest of each column of their X: in order, and in any order."""

    y: Any
    digests: list[tuple[int, int]]
    rows: Rows

    def is_permuted_in(self, y: Any, digests: list[tuple[int, int]]) -> bool:
        if y is not self.y or len(digests) != len(self.digests):
            return False
        changed = [(old, new) for old, new in zip(self.digests, digests, strict=True) if old != new]
        return len(changed) == 1 and changed[0][0][1] == changed[0][1][1]


@dataclass(repr=False, eq=False)
class Scorer:
    case: Case
    data: Any
    rule: str | float
    pos_label: int  # the outcome that a cut-off is about
    _last: _LastCall | None = None

    def __call__(self, estimator: Any, X: Any, y: Any = None) -> float:
        if y is None:
            raise InputError(
                "netgain.scorer is called with an estimator, X and y, and is no metric of labels. Pass it as "
                "scoring= without make_scorer. To value actions that you already have, use netgain.gain."
            )
        rows, case = self._rows(estimator, X, y), self.case
        if case.quantity:
            forecast = np.asarray(estimator.predict(X), float).reshape(rows.size, -1)
            return _sum_gain(rows, AsForecast().decision_function(rows, Scores(forecast)))
        if _gives_actions(estimator):
            return _sum_gain(rows, problem_of(case).encode_actions(_predict_labels(estimator, X)))
        if isinstance(self.rule, float):
            # Later amounts only say which action suits which outcome here, so their average will do.
            averaged = forecast_delayed_amounts(rows, fit_delayed_amounts(rows))
            cutoff = Cutoff.at_score(averaged, self.pos_label, self.rule)
            scores = Scores.from_array(self._scores(estimator, X), self.pos_label, case)
            return _sum_gain(rows, choose_actions(rows, cutoff.decision_function(rows, scores), cutoff.below))
        if case.columns.known_later:
            raise InputError(
                f"An expected gain needs a forecast of {listing(case.columns.known_later)}, which is known only "
                "later. Wrap the estimator in netgain.MoneyClassifier, or give a cut-off as the rule."
            )
        if self.rule != "predict" and hasattr(estimator, "predict_proba"):
            proba = self._scores(estimator, X)
        else:
            proba = np.eye(len(case.outcome_names))[self._outcomes(_predict_labels(estimator, X))]
        if self.rule == "smoothed":
            logits, regret = to_logits(np.log(proba.clip(1e-15))), regrets(payoff.matrix(rows))
            forgone = smoothed_regret(logits, rows.outcome, regret, SHARPNESS).value
            return float(rows.weight @ (problem_of(rows.case).gain_by_action(rows).max(axis=1) - forgone))
        return _sum_gain(rows, choose_actions(rows, payoff.expected(rows, proba), stated_action(case) or 0))

    def for_classes(self, outcomes: list[int]) -> "Scorer":
        """For an estimator that `compare` fits on the classes 0, 1, ... in place of these outcomes."""
        case, names = self.case, self.case.outcome_names
        order = [*outcomes, *(k for k in range(len(names)) if k not in outcomes)]
        cells = ({name: cell.text for name, cell in zip(names, own, strict=True)} for own in case.cells)
        codes = {name: order.index(k) for k, name in enumerate(names)}
        population = {names[index]: share for index, share in case.population_shares.items()}
        recoded = case.changed(
            outcomes=codes, population=population, gain=dict(zip(case.actions, cells, strict=True))
        )
        table = None if self.data is None else as_frame(self.data)
        data = None if table is None else table.drop(find(case.outcome, table.columns) or [])
        return Scorer(recoded, data, self.rule, self.pos_label)

    @property
    def _score_func(self) -> NoReturn:
        """What scikit-learn's threshold tuner asks a scorer for."""
        raise _NoMetricError(
            "TunedThresholdClassifierCV shows a scorer only labels, without the rows' amounts. "
            'Use netgain.MoneyClassifier(estimator, case, "best-cutoff") to tune a cut-off on money.'
        )

    def _accept_sample_weight(self) -> bool:
        """What a search that is fitted with weights asks a scorer. The case has its own."""
        return False

    def __repr__(self) -> str:
        return f"netgain.scorer({self.case.title or self.case.outcome!r}, rule={self.rule!r})"

    def _rows(self, estimator: Any, x: Any, y: Any) -> Rows:
        case = self.case
        names = [str(name) for name in getattr(x if self.data is None else self.data, "columns", ())]
        needs = required_columns(case, names, outcomes=True, roles=False)
        wanted = sorted((needs.numbers | needs.labels | needs.timestamps) - {case.outcome})
        if not wanted:
            return self._bound(pl.DataFrame(), y)
        if getattr(estimator, "_in_fit", False):
            raise InputError(
                f"While it trains, {type(estimator).__name__} shows a scorer bins in place of {listing(wanted)}. "
                "Search its max_iter with this scorer, or stop early on money with netgain.objective."
            )
        # permutation_importance shows the true X first, and then the same y with one column rearranged.
        frame = as_frame(x, getattr(estimator, "feature_names_in_", None))
        digests = [_digest(column) for column in frame]
        if (last := self._last) and last.is_permuted_in(y, digests):
            return last.rows
        if self.data is None:
            remedy = "Give the whole table to the scorer as `data`."
            amounts = frame[resolve_columns(frame, wanted, "X", remedy)]
        else:
            amounts = look_up_rows(x, y, self.data, wanted, case)
        rows = self._bound(amounts, y)
        # Copies, since the columns may share their memory with an X that is about to be shuffled in place.
        self._last = last = _LastCall(y, digests, rows.take(np.arange(rows.size)))
        return last.rows

    def _bound(self, amounts: pl.DataFrame, y: Any) -> Rows:
        return Input.open(with_outcome(amounts, y, self.case.outcome), self.case, None).load(roles=False)[1]

    def _outcomes(self, labels: pl.Series) -> Array:
        return encode(labels, self.case.outcome_choices)

    def _scores(self, estimator: Any, x: Any) -> Array:
        if not hasattr(estimator, "classes_"):
            kind = type(estimator).__name__
            raise InputError(f"The case needs a fitted classifier, and {kind} is not one.")
        codes = self._outcomes(series_from_values("classes_", list(estimator.classes_)))
        return predict_class_scores(estimator, x, codes.tolist(), len(self.case.outcome_names))


def _gives_actions(estimator: Any) -> bool:
    if hasattr(estimator, "best_estimator_"):
        return _gives_actions(estimator.best_estimator_)
    if hasattr(estimator, "steps"):
        return _gives_actions(estimator.steps[-1][1])
    return isinstance(estimator, MoneyClassifier) and estimator.case is not None


def _predict_labels(estimator: Any, x: Any) -> pl.Series:
    return with_outcome(pl.DataFrame(), estimator.predict(x), "predict(X)").to_series()


def _sum_gain(rows: Rows, actions: Array) -> float:
    return float(rows.weight @ problem_of(rows.case).realised_gain(rows, actions))


def _digest(column: pl.Series) -> tuple[int, int]:
    hashes = column.hash().to_numpy()
    return int(hashes @ np.arange(1, len(hashes) + 1, dtype=np.uint64)), int(hashes.sum())
