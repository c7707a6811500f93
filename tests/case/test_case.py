import pickle

import pytest
from tables import SIMPLE, simple

from netgain import Case, InputError

TOML = """
title = "Fraud"
outcome = "Class"
outcomes = { legit = 0, fraud = 1 }
[assumptions]
fee = { value = 0.02, low = 0.01, high = 0.03 }
[gain]
approve.legit = "fee * Amount"
approve.fraud = "-Amount"
block = 0
"""
WORKLOAD = {"rows_per_run": 10, "runs_per_year": 12}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_file_and_the_python_form_have_the_same_names(tmp_path, encoding):
    (tmp_path / "case.toml").write_text(TOML, encoding, newline="\r\n")
    written = Case(
        title="Fraud",
        outcome="Class",
        outcomes={"legit": 0, "fraud": 1},
        assumptions={"fee": {"value": 0.02, "low": 0.01, "high": 0.03}},
        gain={"approve.legit": "fee * Amount", "approve.fraud": "-Amount", "block": 0},
    )
    assert Case.from_toml(tmp_path / "case.toml") == written


def test_every_shared_case_loads_and_survives_a_round_trip(shared):
    cases = [Case.from_toml(path) for path in (shared / "cases").glob("*.toml")]
    assert len(cases) == 12
    assert all(Case(**case.to_dict()) == case == pickle.loads(pickle.dumps(case)) for case in cases)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"basline": "approve"}, "no key 'basline'. Did you mean 'baseline'"),
        ({"ignore": ["x"]}, r"belongs under \[columns\]"),
        ({"columns": {"ignor": ["x"]}}, "In `columns`.*Did you mean 'ignore'"),
        ({"baseline": "aprove"}, "no action 'aprove'. Did you mean 'approve'"),
        ({"baseline": {"colum": "x"}}, "In `baseline`"),
        ({"gain": {"approve": {"good": 1}, "block": 0}}, "`gain.approve.fraud` is missing"),
        (
            {"gain": {"approve": {"good": 1, "fruad": 0}, "block": 0}},
            "no outcome 'fruad'. Did you mean 'fraud'",
        ),
        (
            {"gain": {"approve": {"good": "1 +", "fraud": 0}, "block": 0}},
            "In `gain.approve.good`: Can't read",
        ),
        ({"gain": {"approve": "1 - fraud", "block": 0}}, "reads the outcome column"),
        ({"gain": {"approve": True, "block": 0}}, "Write a number"),
        ({"gain": {"approve": float("nan"), "block": 0}}, "finite"),
        ({"gain": {"approve": 1}}, "one action"),
        ({"gain": {f"a{n}": n for n in range(101)}, "baseline": None}, "100 actions"),
        ({"effect": "f1"}, "exactly one of"),
        ({"outcomes": {"good": 1, "fraud": "yes"}}, "both written"),
        ({"assumptions": {"fee": {"value": 5, "low": 1, "high": 2}}}, "`assumptions.fee`.*between"),
        ({"assumptions": {"fee": "cheap"}}, "`assumptions.fee.value`"),
        ({"capacity": {"blok": {"share": 0.1}}}, "Did you mean 'block'"),
        ({"capacity": {"block": {"share": 10}}}, "`capacity.block.share`"),
        ({"capacity": {"block": {"budget": 10}}}, "budget and cost go together"),
        ({"workload": {"rows_per_run": 10}}, "needs `workload.runs_per_year`"),
        ({"workload": WORKLOAD | {"discount_rate": 8}}, "0.08 for 8%"),
        ({"workload": WORKLOAD | {"candidates": {"x": {"fit_seconds": 1}}}}, "own price_per_hour"),
    ],
)
def test_a_fault_is_named_with_its_remedy(changes, message):
    with pytest.raises(InputError, match=message):
        Case(**SIMPLE | changes)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"title = fraud", "not valid TOML.*line 1"),
        ('title = "é"'.encode("utf-16"), "Save it as UTF-8"),
        (b"#" * 1_000_001, "1,000,000 bytes"),
        (b"x = " + b"[" * 100_000, "not valid TOML"),
        (b"", "needs `outcome`"),
    ],
    ids=["unquoted", "utf-16", "huge", "deep", "empty"],
)
def test_a_bad_file_is_refused(tmp_path, content, message):
    (tmp_path / "case.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        Case.from_toml(tmp_path / "case.toml")


def test_set_changes_a_copy_and_widens_the_range():
    case = simple(assumptions={"fee": {"value": 2, "low": 1, "high": 3}}, workload=WORKLOAD)
    moved = case.set(fee=5, runs_per_year=52, min_worthwhile=0.1)
    assert (moved.figures["fee"].range, moved.figures["runs_per_year"].value, moved.min_worthwhile) == (
        (1, 5),
        52,
        0.1,
    )
    assert case.figures["fee"].value == 2
    with pytest.raises(InputError, match="Did you mean 'fee'"):
        case.set(fees=1)
