"""The line-up that a user asks for: built-in names, `module:attribute`, or estimators."""

import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import Any

import polars as pl

from netgain.case.case import Case
from netgain.case.rows import has_numeric_outcome
from netgain.errors import InputError, plain, suggest
from netgain.learn import sklearn_adapter
from netgain.learn.base import Learner, TrainingData

Models = str | Iterable[Any] | Mapping[str, Any] | Any
Search = Callable[[TrainingData], tuple[Learner, dict[str, Any]]]


@dataclass(frozen=True)
class ModelSpec:
    name: str
    learner: Learner
    search: Search | None = None  # finds settings, and a learner that has them fixed
    passthrough: bool = False  # takes the feature columns, not the shared matrix
    rule: str | None = None  # the one rule that goes with this model
    is_estimator: bool = False
    trains_on_money: bool = False  # the payoff is part of what the model learns
    suits_payoff: bool = False  # it is that, or a blend that was weighed by money


def default_lineup(case: Case) -> list[str]:
    """Quick, and from cheap to strong."""
    if case.quantity:
        return ["constant", "mean-forecast", "linear", "auto"]
    if has_numeric_outcome(case):
        return ["linear", "lightgbm", "auto"]
    return ["naive-bayes", "logistic", *(["tree"] if case.effect else []), "lightgbm", "auto"]


def resolve_models(
    models: Models, case: Case, table: pl.DataFrame, *, pos_label: int, frame: str, tune: bool
) -> list[ModelSpec]:
    """`table` has the feature columns."""
    if isinstance(models, Mapping):
        named = {str(name): model for name, model in models.items()}
    else:
        many = isinstance(models, Iterable) and not isinstance(models, str) and not hasattr(models, "fit")
        named = {}
        for model in models if many else [] if models is None else [models]:
            name = model if isinstance(model, str) else type(model).__name__
            named[f"{name} {len(named) + 1}" if name in named and model is not named[name] else name] = model
    found = []
    for name, model in (named or {name: name for name in default_lineup(case)}).items():
        if isinstance(model, str) and ":" not in model:
            found.append(_built_in(name, model, case, tune))
            continue
        estimator = _imported(model) if isinstance(model, str) else model
        if not hasattr(estimator, "fit") or isinstance(estimator, type):
            raise InputError(f"The model {name!r} is not an estimator. Give one with fit, such as Ridge().")
        _check_kind(name, estimator, case)
        learner = sklearn_adapter.learner(estimator, pos_label=pos_label, frame=frame)
        search = partial(sklearn_adapter.searched, learner) if sklearn_adapter.is_search(estimator) else None
        found.append(
            ModelSpec(
                name,
                learner,
                search,
                sklearn_adapter.takes_columns_as_given(estimator, table),
                is_estimator=True,
            )
        )
    return found


def _built_in(name: str, written: str, case: Case, tune: bool) -> ModelSpec:
    from netgain.learn.classification import models
    from netgain.learn.regression import models as demand

    learners = demand.LEARNERS if has_numeric_outcome(case) else models.LEARNERS
    model = plain(written).replace("_", "-")
    if model not in learners:
        raise InputError(
            f"There is no model {written!r} for this kind of outcome. {suggest(model, learners)} "
            "For one of your own, write module:attribute."
        )
    if model.startswith("money-") and not case.gain:
        raise InputError(f"The model {model} trains on money, so it needs a case with [gain].")
    if tune and has_numeric_outcome(case):
        raise InputError(
            "--tune searches settings for named outcomes. For a quantity, the model auto chooses its own."
        )
    search = partial(_tuned, model) if tune and model != "auto" else None
    rule = "as-forecast" if model == "mean-forecast" else None
    return ModelSpec(
        name,
        learners[model],
        search,
        rule=rule,
        trains_on_money=model.startswith("money-"),
        suits_payoff=model.startswith(("auto", "money-")),
    )


def _tuned(model: str, data: TrainingData) -> tuple[Learner, dict[str, Any]]:
    from netgain.learn.classification.tuning import tune

    learner = tune(model, data)
    return learner, dict(getattr(learner, "keywords", {}))


def _imported(path: str) -> Any:
    """What `module:attribute` names. A class or a function is called, to make the estimator."""
    sys.path.append("")  # a console script doesn't look in the current folder, where users keep their models
    try:
        found = resolve_name(path)
        return (
            found() if isinstance(found, type) or (callable(found) and not hasattr(found, "fit")) else found
        )
    except Exception as error:
        raise InputError(f"Can't load the model {path!r}: {type(error).__name__}: {error}") from error


def _check_kind(name: str, estimator: Any, case: Case) -> None:
    if hasattr(estimator, "__sklearn_tags__"):
        kind = estimator.__sklearn_tags__().estimator_type
        wanted, other = (
            ("regressor", "classifier") if has_numeric_outcome(case) else ("classifier", "regressor")
        )
        if kind == other:
            raise InputError(
                f"The model {name!r} is a {other}, and the outcome {case.outcome!r} needs a {wanted}."
            )
