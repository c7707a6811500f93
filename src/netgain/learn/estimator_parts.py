"""What a user's estimator is made of, at any depth: the columns that its parts read, and how weights reach them."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

WEIGHT = "sample_weight"
READS_COLUMNS = (
    "ColumnTransformer",
    "CountVectorizer",
    "FrozenEstimator",
    "FunctionTransformer",
    "OneHotEncoder",
    "OrdinalEncoder",
    "TargetEncoder",
)
COLUMN_SETTINGS = ("categorical_features", "cat_features", "text_features")  # of scikit-learn and CatBoost


class WeightRoute(NamedTuple):
    keyword: str  # of `fit`; empty where nothing is left to train
    uses_routing: bool = False  # scikit-learn's metadata routing


def walk(estimator: Any) -> Iterator[Any]:
    """The estimator and all that it wraps, with those in a search's grid, and none inside a frozen one."""
    yield estimator
    for part in _list_parts(estimator):
        yield from walk(part)


def is_frozen(estimator: Any) -> bool:
    return type(estimator).__name__ == "FrozenEstimator"


def is_search(estimator: Any) -> bool:
    return any(kind.__name__ == "BaseSearchCV" for kind in type(estimator).__mro__) or (
        hasattr(estimator, "param_distributions") and not is_frozen(estimator)
    )


def prepares_columns(estimator: Any) -> bool:
    """Whether some part picks or encodes columns, so that the estimator must get them as they are."""
    return any(
        type(part).__name__ in READS_COLUMNS
        or any(isinstance(_settings(part).get(key), list | tuple) for key in COLUMN_SETTINGS)
        or (hasattr(part, "transform") and not type(part).__module__.startswith("sklearn."))
        for part in walk(estimator)
    )


def list_named_columns(estimator: Any) -> set[str]:
    """The columns that its settings ask for by name."""
    named: list[Any] = []
    for settings in map(_settings, walk(estimator)):
        named += [settings.get(key) for key in COLUMN_SETTINGS]
        named += [columns for _, step, columns in settings.get("transformers", ()) if step != "drop"]
    return {name for name in _flatten(named) if isinstance(name, str)}


def find_trained_part(estimator: Any) -> Any:
    """The frozen model that is handed the estimator's own X, or None."""
    if is_frozen(estimator):
        return estimator.estimator
    parts = _list_parts(estimator)
    if hasattr(estimator, "transformers"):  # each of its parts gets some of the columns
        return None
    parts = parts[:1] if hasattr(estimator, "steps") else parts
    return next((found for part in parts if (found := find_trained_part(part)) is not None), None)


def list_trained_columns(model: Any) -> list[str] | None:
    """The columns that a fitted model knows, in order. None if it was fitted on an array."""
    names = [*getattr(model, "feature_names_in_", getattr(model, "feature_names_", ()))]
    is_numbered = all(name in (str(n), f"Column_{n}") for n, name in enumerate(names))  # CatBoost, LightGBM
    return None if is_numbered else names


def find_weight_route(estimator: Any) -> WeightRoute | None:
    """How row weights reach every model inside the estimator. None if they can't."""
    from sklearn import get_config

    keyword = _find_keyword(estimator)
    # Without routing, a search over a pipeline would train with the weights and then choose without them.
    is_enough = keyword is not None and not any(map(is_search, walk(estimator)))
    if keyword == "" or (is_enough and not get_config()["enable_metadata_routing"]):
        return WeightRoute(keyword or "")
    if not find_unweighted(estimator) and all(map(_supports_routing, _walk_models(estimator))):
        return WeightRoute(WEIGHT, uses_routing=True)
    return None if keyword is None else WeightRoute(keyword)


def find_unweighted(estimator: Any) -> list[str]:
    """The classes of the innermost models whose `fit` takes no weights."""
    innermost = (model for model in _walk_models(estimator) if not _list_models(model))
    return [type(model).__name__ for model in innermost if _find_keyword(model) is None]


def request_weights(estimator: Any) -> None:
    """With routing on, have each model and scorer ask for the weights. The user's own requests stand."""
    from sklearn.metrics import get_scorer

    models = {id(model) for model in _walk_models(estimator)}
    for part in walk(estimator):
        if is_frozen(part):
            continue
        for method in ("fit", "score"):
            if hasattr(part, f"set_{method}_request"):
                asked = getattr(part._get_metadata_request(), method).requests
                if asked.get(WEIGHT, False) is None:
                    getattr(part, f"set_{method}_request")(sample_weight=id(part) in models)
        if hasattr(part, "cv") and (scoring := getattr(part, "scoring", None)) is not None:

            def weigh(scorer: Any) -> Any:
                scorer = get_scorer(scorer)
                is_routed = hasattr(scorer, "set_score_request")
                return scorer.set_score_request(sample_weight=True) if is_routed else scorer

            several = {name: name for name in scoring} if isinstance(scoring, list | tuple | set) else scoring
            is_several = isinstance(several, Mapping)
            part.scoring = (
                {name: weigh(own) for name, own in several.items()} if is_several else weigh(scoring)
            )


def _find_keyword(estimator: Any) -> str | None:
    """The keyword of `fit` that carries weights to every model without routing."""
    from sklearn.utils.validation import has_fit_parameter

    if is_frozen(estimator):
        return ""
    inner = {_find_keyword(model) for model in _list_models(estimator)}
    if len(inner - {""}) > 1 or None in inner:
        return None
    keyword = max(filter(None, inner), default="")
    if hasattr(estimator, "steps"):
        return keyword and f"{estimator.steps[-1][0]}__{keyword}"
    if is_search(estimator):
        return keyword
    forwards = has_fit_parameter(estimator, WEIGHT) or type(estimator).__name__.startswith(
        ("Voting", "Stacking")
    )
    return WEIGHT if forwards and keyword in ("", WEIGHT) else None


def _supports_routing(model: Any) -> bool:
    try:
        routing = model.get_metadata_routing()
    except (AttributeError, NotImplementedError):
        return False
    return is_frozen(model) or not _list_models(model) or type(routing).__name__ == "MetadataRouter"


def _walk_models(estimator: Any) -> Iterator[Any]:
    yield estimator
    for model in _list_models(estimator):
        yield from _walk_models(model)


def _list_models(estimator: Any) -> list[Any]:
    """The parts that predict the outcome, and don't just prepare columns."""
    parts = _list_parts(estimator)
    if parts and hasattr(estimator, "steps"):
        return parts[-1:]
    return [part for part in parts if hasattr(type(part), "predict") or is_frozen(part)]


def _list_parts(estimator: Any) -> list[Any]:
    values = _flatten(_settings(estimator))
    return [value for value in values if hasattr(value, "fit") and not _is_class_or_distribution(value)]


def _is_class_or_distribution(value: Any) -> bool:
    return isinstance(value, type) or hasattr(value, "rvs")


def _settings(estimator: Any) -> dict[str, Any]:
    has_settings = hasattr(estimator, "get_params") and not is_frozen(estimator)
    return estimator.get_params(deep=False) if has_settings else {}


def _flatten(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _flatten(each)
    else:
        yield value
