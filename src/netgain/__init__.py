"""Choose, train and defend machine-learning models in money."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each name loads its module on first use, so that `import netgain` and `netgain --help` stay quick.
_HOMES = {
    "Case": "case.case",
    "InputError": "errors",
    "MoneyClassifier": "jobs.adapters.estimator",
    "Policy": "jobs.deploy.policy",
    "Reading": "files.terms",
    "Result": "jobs.result",
    "best_cutoff": "jobs.totals",
    "compare": "jobs.compare",
    "costs": "jobs.costs",
    "evaluate": "jobs.evaluate",
    "example": "jobs.start.example",
    "fit": "jobs.fit",
    "gain": "jobs.totals",
    "load": "jobs.deploy.policy",
    "monitor": "jobs.deploy.monitor",
    "importance": "jobs.importance",
    "objective": "jobs.adapters.boosters",
    "sample_weights": "jobs.adapters.boosters",
    "scorer": "jobs.adapters.scorer",
    "template": "jobs.start.init",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from netgain.case.case import Case as Case
    from netgain.errors import InputError as InputError
    from netgain.files.terms import Reading as Reading
    from netgain.jobs.adapters.boosters import objective as objective
    from netgain.jobs.adapters.boosters import sample_weights as sample_weights
    from netgain.jobs.adapters.estimator import MoneyClassifier as MoneyClassifier
    from netgain.jobs.adapters.scorer import scorer as scorer
    from netgain.jobs.compare import compare as compare
    from netgain.jobs.costs import costs as costs
    from netgain.jobs.deploy.monitor import monitor as monitor
    from netgain.jobs.deploy.policy import Policy as Policy
    from netgain.jobs.deploy.policy import load as load
    from netgain.jobs.evaluate import evaluate as evaluate
    from netgain.jobs.fit import fit as fit
    from netgain.jobs.importance import importance as importance
    from netgain.jobs.result import Result as Result
    from netgain.jobs.start.example import example as example
    from netgain.jobs.start.init import template as template
    from netgain.jobs.totals import best_cutoff as best_cutoff
    from netgain.jobs.totals import gain as gain


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'netgain' has no attribute {name!r}")
    return getattr(import_module(f"netgain.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
