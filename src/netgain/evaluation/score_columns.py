"""Which columns hold a model's scores, and which outcome they predict."""

import re
from collections.abc import Mapping

import numpy as np

from netgain.case.case import Case
from netgain.case.keys import ANY
from netgain.case.rows import Rows
from netgain.errors import InputError, find, listing, plain, suggest
from netgain.learn.score_sources import SavedScores


def resolve_pos_label(case: Case, score_for: object, rows: Rows | None = None) -> int:
    """The outcome that a lone score predicts. Given `rows`, the rarer one will do if none is named."""
    if len(case.outcome_names) != 2 or case.has_effects:
        return 1
    if score_for is not None:
        if (index := case.find_outcome(score_for)) is None:
            hint = suggest(str(score_for), case.outcome_names)
            raise InputError(f"There is no outcome {score_for!r}. {hint}")
        return index
    if "1" in case.outcome_index:
        return case.outcome_index["1"]
    if rows is None:
        raise InputError(
            "No outcome is written 1, true or yes, so say which one the score is for: "
            f"--score-for (score_for in Python) with one of {listing(case.outcome_names)}."
        )
    return int(np.bincount(rows.outcome, minlength=2).argmin())


def resolve_pos_labels(
    case: Case,
    score_for: object,
    sources: Mapping[str, SavedScores],
    rows: Rows,
    *,
    needs_usual: bool = False,
) -> tuple[int, dict[str, int]]:
    """The outcome that metrics and trained models are for, and the one that each saved score is for.

    `score_for` is an outcome, or a mapping from scores to outcomes in which "*" stands for the rest. A lone score
    has to say which outcome it is for. Otherwise the rarer one will do, unless `needs_usual`.
    """
    given = {str(n): v for n, v in score_for.items()} if isinstance(score_for, Mapping) else {ANY: score_for}
    usual, own = given.pop(ANY, None), {}
    for written, outcome in given.items():
        if (name := find(written, sources)) is None:
            raise InputError(
                f"`score_for` names {written!r}, which is not a score. {suggest(written, sources)}"
            )
        own[name] = resolve_pos_label(case, outcome)
    is_unsaid = any(len(source.columns) == 1 and name not in own for name, source in sources.items())
    pos_label = resolve_pos_label(case, usual, None if needs_usual or is_unsaid else rows)
    return pos_label, dict.fromkeys(sources, pos_label) | own


def resolve_score_columns(written: str, case: Case, names: list[str]) -> SavedScores:
    """One column, or a pattern: `p_{outcome}` for probabilities and `q{level}` for quantiles.

    Where actions change the outcome, `uplift_{action}` names a score for each action.
    """
    if case.has_effects:  # the control needs no score of its own
        ways = [written.replace("{action}", action) for action in case.actions]
        return SavedScores(tuple(dict.fromkeys(name for name in ways if find(name, names))) or (ways[-1],))
    if "{outcome}" in written and case.outcome_names:
        spellings = (
            [written.replace("{outcome}", s) for s in (n, *v)] for n, v in case.outcome_values.items()
        )
        return SavedScores(tuple(next((s for s in ways if find(s, names)), ways[0]) for ways in spellings))
    if "{level}" in written and not case.outcome_names:
        return _match_quantiles(written, names)
    if len(case.outcome_names) > 2:
        raise InputError(
            f"The case has {len(case.outcome_names)} outcomes, so one score is not enough. "
            'Name a column for each with a pattern, such as --score "p_{outcome}".'
        )
    if len(case.outcome_names) == 1:
        (only,) = case.outcome_names
        raise InputError(f"The case has only the outcome {only!r}. Name both under `outcomes`.")
    return SavedScores((written,))


def _match_quantiles(written: str, names: list[str]) -> SavedScores:
    pattern = re.compile(r"(\d*\.?\d+)".join(map(re.escape, plain(written).split("{level}", 1))))
    found = {name: float(m.group(1)) for name in names if (m := pattern.fullmatch(plain(name)))}
    scale = 100 if any(level >= 1 for level in found.values()) else 1
    levels = sorted(level / scale for level in found.values())
    if not levels or not 0 < levels[0] <= levels[-1] < 1 or len(set(levels)) < len(levels):
        raise InputError(
            f"{written!r} must match one column for each level, such as {written.replace('{level}', '10')!r} "
            f"or {written.replace('{level}', '0.9')!r}. It matches {listing(found) or 'none'}."
        )
    return SavedScores(tuple(sorted(found, key=found.__getitem__)), tuple(levels))
