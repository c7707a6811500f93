"""Recurring customers, patients or accounts in an engine, known by the name of their id."""

from collections.abc import Sequence
from dataclasses import replace

import narwhals as nw
import polars as pl

from netgain.engines import hashing
from netgain.engines.binding import BoundTable, group_words
from netgain.errors import Check
from netgain.evaluation.leakage import is_label
from netgain.evaluation.recurrence import FEWEST_NAMED, describe_recurring, is_placeholder

SAMPLED_ROWS = 50_000


def group_recurring(bound: BoundTable, names: Sequence[str], seed: int) -> tuple[BoundTable, list[Check]]:
    """With the first of these ids that recurs as the group. Rows whose id is blank or a placeholder stand alone."""
    columns, query, thinning = bound.columns, bound.query, max(1, bound.size / SAMPLED_ROWS)
    for name in names:
        if not (
            columns.types[name].is_numeric() or columns.types[name] in (nw.String, nw.Categorical, nw.Enum)
        ):
            continue
        words, is_blank = group_words(columns, name)
        person = hashing.hash_words(query, words, seed)
        # A sample of whole persons shows whether any recur, and a sample of rows shows the placeholders.
        samples = {
            "by person": person * thinning < hashing.PRIME,
            "by row": bound.row_hash * thinning < hashing.PRIME,
        }
        sampled = query.filter(~is_blank & (samples["by person"] | samples["by row"]))
        ids = sampled.aggregate({"person": person, "id": columns.raw(name)}, samples)
        sizes = ids.filter(pl.col("by person") > 0)["by person"].to_numpy()
        is_id = not ids["id"].dtype.is_float() or is_label(ids["id"])
        if not is_id or len(sizes) < FEWEST_NAMED:
            continue
        placeholders = ids.filter(is_placeholder(thinning * ids["by row"].to_numpy(), sizes, bound.size))[
            "person"
        ]
        if not (ids.filter(~pl.col("person").is_in(placeholders.to_list()))["by person"] > 1).any():
            continue
        is_alone = is_blank | person.is_in(placeholders.to_list()) if len(placeholders) else is_blank
        group = query.add_column(nw.when(is_alone).then(bound.row_hash).otherwise(person))
        return replace(bound, group=group), [describe_recurring([name])]
    return bound, []
