"""A column that the case doesn't need stops nothing, whatever its type."""

import json
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tables import only, payments, simple

import netgain

ROWS = 150
TABLE = payments(ROWS, offset=-1)
BLOCKED = TABLE["score"] >= 0.3
EARNED = TABLE.filter(~BLOCKED).select((pl.col("amount") * (0.02 - pl.col("fraud"))).sum()).item()
LISTS = pa.array([[1, 2]] * ROWS, pa.list_view(pa.int32()))
IN_PARQUET = {
    "list view": LISTS,
    "record of list views": pa.StructArray.from_arrays([LISTS], ["a"]),
    "long decimal": pa.array([Decimal("2.5")] * ROWS, pa.decimal256(76, 38)),
    "json": pa.array(["{}"] * ROWS, pa.json_()),
    "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((ROWS, 2, 2))),
    "list of bytes": pa.array([[b"\xfe"]] * ROWS),
    "unknown zone": pa.array([0] * ROWS, pa.timestamp("ms", "Eastern Standard Time")),
    "endless date": pa.array([2**31 - 1, 19_000] * (ROWS // 2), pa.date32()),
    "endless time": pa.array([-(2**63) + 1, 0] * (ROWS // 2), pa.timestamp("us")),
}
IN_MEMORY = IN_PARQUET | {
    "interval": pa.array([(1, 2, 3)] * ROWS, pa.month_day_nano_interval()),
    "runs": pa.RunEndEncodedArray.from_arrays([ROWS], [7]),
    "union": pa.UnionArray.from_sparse(pa.array([0] * ROWS, pa.int8()), [pa.array(range(ROWS))]),
    "empty record": pa.array([{}] * ROWS, pa.struct([])),
}


def check_every_job(data, folder):
    result = netgain.evaluate(data, simple(), scores="score", rules=0.3)
    assert only(result)["gain"] == pytest.approx(EARNED)
    assert len(netgain.fit(data, simple(), "naive-bayes").decide(data, explain=True)) == ROWS
    policy = result.policy()
    for suffix in ("csv", "jsonl", "xlsx", "parquet"):
        assert policy.decide_file(data, folder / f"out.{suffix}")["actions"]["block"] == BLOCKED.sum()
    return pl.read_csv(folder / "out.csv", infer_schema=False)["odd"]


@pytest.mark.parametrize("kind", IN_PARQUET)
def test_in_parquet(kind, tmp_path, capfd):
    pq.write_table(TABLE.to_arrow().append_column("odd", IN_PARQUET[kind]), tmp_path / "in.parquet")
    passed_on = check_every_job(tmp_path / "in.parquet", tmp_path)
    assert not passed_on.has_nulls()
    assert passed_on[0].endswith("infinity") == kind.startswith("endless")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", IN_MEMORY)
def test_in_an_arrow_table(kind, tmp_path):
    check_every_job(TABLE.to_arrow().append_column("odd", IN_MEMORY[kind]), tmp_path)


def test_in_pandas(tmp_path):
    check_every_job(TABLE.to_pandas().assign(odd=pd.arrays.ArrowExtensionArray(LISTS)), tmp_path)


def test_in_a_partitioned_folder(tmp_path):
    for name, part in TABLE.partition_by("fraud", as_dict=True, include_key=False).items():
        (folder := tmp_path / "in" / f"fraud={name[0]}").mkdir(parents=True)
        pq.write_table(part.to_arrow().append_column("odd", LISTS[: part.height]), folder / "0.parquet")
    assert set(check_every_job(tmp_path / "in", tmp_path)) == {"[1, 2]"}


@pytest.mark.parametrize("values", [[{"a": 1}, "x", [2]], [{"a": 1}, {"a": [1]}, {}], [10**40, 1, np.inf]])
def test_in_json_lines(values, tmp_path):
    rows = (row | {"odd": values[n % 3]} for n, row in enumerate(TABLE.to_dicts()))
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert json.loads(check_every_job(tmp_path / "in.jsonl", tmp_path)[0]) == values[0]


def test_without_pyarrow_a_list_view_is_refused_with_the_remedy(tmp_path, monkeypatch):
    pq.write_table(TABLE.to_arrow().append_column("odd", LISTS), tmp_path / "in.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(netgain.InputError, match="pip install pyarrow"):
        netgain.evaluate(tmp_path / "in.parquet", simple(), scores="score")
