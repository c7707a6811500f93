"""The line-up that a user asks for: built-in names, `module:attribute`, or estimators."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pkgutil import resolve_name
from typing import Any

from netgain.case.case import Case
from netgain.decide.problems import problem_of
from netgain.decide.rule_fitting import RuleKind
from netgain.errors import Check, InputError, find, plain, suggest
from netgain.learn import sklearn_adapter
from netgain.learn.base import Learner, TrainingData
from netgain.learn.estimator_parts import is_search
from netgain.learn.passthrough import Passthrough, UserTable

Models = str | Iterable[Any] | Mapping[str, Any] | Any
Search = Callable[[TrainingData], tuple[Learner, dict[str, Any]]]


@dataclass(frozen=True)
class ModelSpec:
    """A model to train: its learner, and how training and rule fitting must treat it."""

    name: str
    learner: Learner | None  # None for a plan of priced sources
    search: Search | None = None  # finds hyperparameters, and a learner that has them fixed
    passthrough: Passthrough | None = None  # the columns that it takes in place of the shared matrix
    rule: RuleKind | None = None  # the one rule that goes with this model
    is_estimator: bool = False  # the user's own, and not built in
    trains_on_money: bool = False  # the payoff is part of what the model learns
    suits_payoff: bool = False  # it trains on money, or is an ensemble that was selected by money
    import_path: tuple[str, ...] = ()  # the folders that its code needs on `sys.path`
    checks: tuple[Check, ...] = ()
    plan: str = ""  # its name among those plans


# The built-in models that depart from the defaults above.
TRAITS: dict[str, dict[str, Any]] = {
    "auto": {"suits_payoff": True, "search": None},  # it searches for itself
    "money-linear": {"trains_on_money": True, "suits_payoff": True},
    "money-lightgbm": {"trains_on_money": True, "suits_payoff": True},
    "money-xgboost": {"trains_on_money": True, "suits_payoff": True},
    "mean-forecast": {"rule": "as-forecast"},
}
DEFAULT_LINEUPS = {
    ("classification", "payoff"): ["naive-bayes", "logistic", "lightgbm", "auto"],
    ("classification", "effect"): ["naive-bayes", "logistic", "tree", "lightgbm", "auto"],
    ("regression", "payoff"): ["constant", "mean-forecast", "linear", "auto"],
    ("regression", "effect"): ["linear", "lightgbm", "auto"],
}
UPLIFT_LINEUP = ["linear", "s-learner", "t-learner", "auto"]


def default_lineup(case: Case) -> list[str]:
    """The models that are compared when none is named: quick ones, from cheap to strong."""
    if case.has_effects:
        return UPLIFT_LINEUP
    if case.sources:
        from netgain.learn.sources.training import list_models

        return list_models(case)
    return DEFAULT_LINEUPS[problem_of(case).task, "effect" if case.effect else "payoff"]


def resolve_models(models: Models, user: UserTable, *, tune: bool) -> list[ModelSpec]:
    """A spec for each of `models`, or for the default line-up."""
    case = user.rows.case
    if isinstance(models, Mapping):
        named = {str(name): model for name, model in models.items()}
    else:
        many = isinstance(models, Iterable) and not isinstance(models, str) and not hasattr(models, "fit")
        named = {}
        for model in models if many else [] if models is None else [models]:
            name = model if isinstance(model, str) else type(model).__name__
            named[f"{name} {len(named) + 1}" if name in named and model is not named[name] else name] = model
    specs = [
        _resolve_built_in(name, model, case, tune)
        if isinstance(model, str) and ":" not in model
        else _resolve_estimator(name, model, user)
        for name, model in (named or {name: name for name in default_lineup(case)}).items()
    ]
    return [each for spec in specs for each in _add_meta_learners(spec)] if case.has_effects else specs


def _add_meta_learners(spec: ModelSpec) -> list[ModelSpec]:
    """A user's estimator learns effects as an S-learner and as a T-learner."""
    from netgain.learn.effects.meta_learners import s_learner, t_learner

    if not (spec.is_estimator and spec.learner):
        return [spec]
    learners = {"S-learner": s_learner(spec.learner), "T-learner": t_learner(spec.learner)}
    return [
        replace(spec, name=f"{spec.name} {kind}", learner=own, search=None) for kind, own in learners.items()
    ]


@contextmanager
def on_import_path(folders: Iterable[str]) -> Iterator[None]:
    """Let imports find `folders` inside the block, also in joblib workers that start there. Then restore `sys.path`."""
    added = {*folders} - {*sys.path}
    sys.path.extend(added)
    try:
        yield
    finally:
        for folder in added:
            sys.path.remove(folder)


def _resolve_estimator(name: str, model: Any, user: UserTable) -> ModelSpec:
    # A console script doesn't look in the current folder, where users keep their models.
    folders = (os.getcwd(),) if isinstance(model, str) else ()
    with on_import_path(folders):
        estimator = _import_estimator(model) if isinstance(model, str) else model
    if not hasattr(estimator, "fit") or isinstance(estimator, type):
        raise InputError(f"The model {name!r} is not an estimator. Give one with fit, such as Ridge().")
    _check_kind(name, estimator, user.rows.case)
    with on_import_path(folders):
        learner, passthrough, checks = sklearn_adapter.adapt(name, estimator, user)
    search = learner.search if is_search(estimator) and estimator.refit else None
    return ModelSpec(
        name, learner, search, passthrough, is_estimator=True, import_path=folders, checks=checks
    )


def _resolve_built_in(name: str, written: str, case: Case, tune: bool) -> ModelSpec:
    from netgain.learn.classification import models, tuning
    from netgain.learn.regression import models as regression_models

    learners = regression_models.LEARNERS if problem_of(case).task == "regression" else models.LEARNERS
    if case.sources and (plan := find(written, default_lineup(case))):
        return ModelSpec(name, None, rule="expected-gain", plan=plan)
    model = plain(written).replace("_", "-")
    if case.has_effects:
        from netgain.learn.effects.meta_learners import t_learner
        from netgain.learn.effects.models import LEARNERS

        if tune:
            raise InputError("--tune can't search settings for effects. The model auto chooses its own.")
        ordinary = {key: own for key, own in learners.items() if key not in TRAITS}
        learners = {key: t_learner(own) for key, own in ordinary.items()} | LEARNERS
    if model not in learners:
        raise InputError(
            f"There is no model {written!r} for this kind of outcome. "
            f"{suggest(model, [*learners, *default_lineup(case)])} "
            "For one of your own, write module:attribute."
        )
    spec = ModelSpec(name, learners[model], partial(tuning.tune, model) if tune else None)
    spec = replace(spec, **TRAITS.get(model, {}))
    if spec.trains_on_money and not case.gain:
        raise InputError(f"The model {model} trains on money, so it needs a case with [gain].")
    if tune and problem_of(case).task == "regression":
        raise InputError(
            "--tune searches settings for named outcomes. For a quantity, the model auto chooses its own."
        )
    return spec


def _import_estimator(path: str) -> Any:
    """Import what `module:attribute` names. A class or a function is called, to make the estimator."""
    try:
        found = resolve_name(path)
        is_factory = isinstance(found, type) or (callable(found) and not hasattr(found, "fit"))
        return found() if is_factory else found
    except Exception as error:
        raise InputError(f"Can't load the model {path!r}: {type(error).__name__}: {error}") from error


def _check_kind(name: str, estimator: Any, case: Case) -> None:
    if hasattr(estimator, "__sklearn_tags__"):
        kind = estimator.__sklearn_tags__().estimator_type
        is_quantity = problem_of(case).task == "regression"
        wanted, other = ("regressor", "classifier") if is_quantity else ("classifier", "regressor")
        if kind == other:
            raise InputError(
                f"The model {name!r} is a {other}, and the outcome {case.outcome!r} needs a {wanted}."
            )
