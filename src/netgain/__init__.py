"""Choose, train and defend machine-learning models in money."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each name loads its module on first use, so that `import netgain` and `netgain --help` stay quick.
_HOMES = {
    "Case": "case.case",
    "InputError": "errors",
    "MoneyClassifier": "jobs.estimator",
    "Policy": "jobs.policy",
    "Reading": "files.terms",
    "Result": "jobs.result",
    "best_cutoff": "jobs.totals",
    "compare": "jobs.compare",
    "costs": "jobs.costs",
    "evaluate": "jobs.evaluate",
    "example": "jobs.example",
    "fit": "jobs.fit",
    "gain": "jobs.totals",
    "load": "jobs.policy",
    "monitor": "jobs.monitor",
    "importance": "jobs.importance",
    "objective": "jobs.boosters",
    "sample_weights": "jobs.boosters",
    "scorer": "jobs.scorer",
    "template": "jobs.init",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from netgain.case.case import Case as Case
    from netgain.errors import InputError as InputError
    from netgain.files.terms import Reading as Reading
    from netgain.jobs.boosters import objective as objective
    from netgain.jobs.boosters import sample_weights as sample_weights
    from netgain.jobs.compare import compare as compare
    from netgain.jobs.costs import costs as costs
    from netgain.jobs.estimator import MoneyClassifier as MoneyClassifier
    from netgain.jobs.evaluate import evaluate as evaluate
    from netgain.jobs.example import example as example
    from netgain.jobs.fit import fit as fit
    from netgain.jobs.importance import importance as importance
    from netgain.jobs.init import template as template
    from netgain.jobs.monitor import monitor as monitor
    from netgain.jobs.policy import Policy as Policy
    from netgain.jobs.policy import load as load
    from netgain.jobs.result import Result as Result
    from netgain.jobs.scorer import scorer as scorer
    from netgain.jobs.totals import best_cutoff as best_cutoff
    from netgain.jobs.totals import gain as gain


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'netgain' has no attribute {name!r}")
    return getattr(import_module(f"netgain.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
