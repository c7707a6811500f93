"""The tables and case files that ship with netgain."""

from pathlib import Path
from typing import NamedTuple

from netgain.errors import InputError, find, suggest

EXAMPLES = {
    "marketing": ("bank_marketing", "Moro, Rita and Cortez, UCI Machine Learning Repository, CC BY 4.0"),
    "perishables": ("yaz_restaurant", "restaurant YAZ, Stuttgart, from the package ddop2, Apache 2.0"),
}


class Example(NamedTuple):
    data: Path
    case: Path
    credit: str


def example(name: str = "marketing") -> Example:
    """The paths of a table and a case file that ship with netgain, and the credit for the data.

    >>> data, case, credit = netgain.example("perishables")
    >>> data.name, case.name
    ('yaz_restaurant.parquet', 'yaz_restaurant.toml')
    """
    if (known := find(name, EXAMPLES)) is None:
        raise InputError(f"There is no demo {name!r}. {suggest(name, EXAMPLES)}")
    stem, credit = EXAMPLES[known]
    folder = Path(__file__).parents[1] / "examples"
    return Example(folder / f"{stem}.parquet", folder / f"{stem}.toml", credit)
