"""Choose, train and defend machine-learning models in money."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from netgain._version import __version__ as __version__

# Each name loads its module on first use, so that `import netgain` and `netgain --help` stay quick.
_HOMES = {
    "Case": "case.case",
    "InputError": "errors",
    "MoneyClassifier": "integrations.estimator",
    "Policy": "api.policy",
    "Reading": "files.options",
    "Result": "api.result",
    "best_cutoff": "api.gain",
    "compare": "api.compare",
    "costs": "api.costs",
    "evaluate": "api.evaluate",
    "example": "api.example",
    "fit": "api.fit",
    "gain": "api.gain",
    "load": "api.policy",
    "monitor": "api.monitor",
    "importance": "api.importance",
    "objective": "integrations.boosters",
    "sample_weights": "integrations.boosters",
    "scorer": "integrations.scorer",
    "template": "api.template",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from netgain.api.compare import compare as compare
    from netgain.api.costs import costs as costs
    from netgain.api.evaluate import evaluate as evaluate
    from netgain.api.example import example as example
    from netgain.api.fit import fit as fit
    from netgain.api.gain import best_cutoff as best_cutoff
    from netgain.api.gain import gain as gain
    from netgain.api.importance import importance as importance
    from netgain.api.monitor import monitor as monitor
    from netgain.api.policy import Policy as Policy
    from netgain.api.policy import load as load
    from netgain.api.result import Result as Result
    from netgain.api.template import template as template
    from netgain.case.case import Case as Case
    from netgain.errors import InputError as InputError
    from netgain.files.options import Reading as Reading
    from netgain.integrations.boosters import objective as objective
    from netgain.integrations.boosters import sample_weights as sample_weights
    from netgain.integrations.estimator import MoneyClassifier as MoneyClassifier
    from netgain.integrations.scorer import scorer as scorer


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'netgain' has no attribute {name!r}")
    return getattr(import_module(f"netgain.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
