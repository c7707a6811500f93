from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import netgain
from netgain.api.inputs import Input
from netgain.files.readers import read_batches, read_table
from netgain.files.writers import write_batches
from netgain.policy_file.serialization import pack, unpack

SYDNEY, KATHMANDU = ZoneInfo("Australia/Sydney"), timezone(timedelta(hours=5, minutes=45))
START = datetime(2024, 4, 4, tzinfo=UTC)  # Sydney's clocks go back on the 7th
GAIN = {"pay": {0: 1, 1: -6}, "check": 0}
CASE = netgain.Case(outcome="false_claim", baseline="pay", gain=GAIN, columns={"time": "filed"})
FORMS = ["pandas", "arrow", "parquet", "csv", "rows", "streamed"]


def claims(zone, size=400):
    rng = np.random.default_rng(2)
    times = [(START + timedelta(minutes=20 * n)).astimezone(zone) for n in range(size)]
    score = rng.random(size).round(3)
    table = pd.DataFrame({"filed": times, "score": score, "false_claim": (rng.random(size) < score) * 1})
    return times, table


def as_form(table, form, folder):
    if form == "csv":
        table.assign(filed=[time.isoformat() for time in table.filed]).to_csv(folder / "t.csv", index=False)
        return folder / "t.csv"
    if form in ("parquet", "streamed"):
        table.to_parquet(folder / "t.parquet")
        return folder / "t.parquet"
    return pa.table(table) if form == "arrow" else table.to_dict("records") if form == "rows" else table


def assert_local(data, times, **how):
    days = Counter(f"{time:%Y-%m-%d}" for time in times)
    result = netgain.evaluate(data, CASE, scores="score", rules=0.5, by="filed", **how)
    summary = result.to_dict()
    assert {row["segment"]: row["rows"] for row in summary["segments"]["rows"]} == days
    span = summary["method"]["judged_from"], summary["method"]["judged_to"]
    assert span == (f"{times[0]:%Y-%m-%d %H:%M}", f"{times[-1]:%Y-%m-%d %H:%M}")
    monitored = netgain.monitor(data, result.policy(), by="filed", every="day", **how).table()
    assert dict(zip(monitored["period"], monitored["rows"], strict=True)) == days


@pytest.mark.parametrize("zone", [SYDNEY, KATHMANDU], ids=["named", "fixed"])
@pytest.mark.parametrize("form", FORMS)
def test_segments_periods_and_printed_dates_are_local(zone, form, tmp_path):
    times, table = claims(zone)
    assert_local(as_form(table, form, tmp_path), times, in_memory=False if form == "streamed" else None)


def test_duckdb_cuts_days_in_the_zone_of_its_session():
    times, table = claims(SYDNEY)
    with duckdb.connect() as session:
        session.execute("SET TimeZone = 'Australia/Sydney'")
        assert_local(session.from_arrow(pa.table(table)), times)


@pytest.mark.parametrize("zone", [SYDNEY, KATHMANDU], ids=["named", "fixed"])
@pytest.mark.parametrize("form", FORMS[:-1])
def test_features_and_limits_are_local_and_the_order_of_time_is_not(zone, form, tmp_path):
    times, table = claims(zone)
    data, clock = as_form(table, form, tmp_path), [time.replace(tzinfo=None) for time in times]
    assert read_table(data).frame["filed"].to_list() == clock
    assert pl.concat(batch.frame for _, batch in read_batches(data))["filed"].to_list() == clock
    assert np.diff(Input.open(data, CASE, None).load()[1].time) == pytest.approx(20 / 1_440)

    limited = CASE.changed(capacity={"check": {"count": 3, "per": "day"}})
    actions = netgain.evaluate(data, limited, scores="score", rules=0.1).policy().decide(data)["action"]
    checked = Counter(
        time.date() for time, action in zip(times, actions, strict=True) if str(action) == "check"
    )
    assert checked == dict.fromkeys({time.date() for time in times}, 3)


@pytest.mark.parametrize("form", ["pandas", "csv"])
def test_segments_of_a_column_with_no_role_are_local_days(form, tmp_path):
    times, table = claims(KATHMANDU)
    case = CASE.changed(columns={})
    result = netgain.evaluate(as_form(table, form, tmp_path), case, scores="score", rules=0.5, by="filed")
    found = {row["segment"]: row["rows"] for row in result.to_dict()["segments"]["rows"]}
    assert found == Counter(f"{time:%Y-%m-%d}" for time in times)


def test_a_policy_that_was_fitted_on_utc_goes_on_deciding_in_utc():
    times, table = claims(SYDNEY)
    table["false_claim"] = [int(time.hour < 8) for time in times]
    policy = netgain.fit(table.drop(columns="score"), CASE, "logistic")
    members = {}
    packed = pack(policy.fitted, members)
    del packed["fields"]["local_time"]
    older = replace(policy, fitted=unpack(packed, members))
    in_utc, local = (
        table.assign(filed=t) for t in (table.filed.dt.tz_convert(None), table.filed.dt.tz_localize(None))
    )

    def gains(policy, table):
        return policy.decide(table)["expected_gain"].to_list()

    assert gains(older, table) == gains(policy, in_utc) != gains(policy, local) == gains(policy, table)
    assert gains(policy, table[5:6]) == pytest.approx(gains(policy, table)[5:6], rel=1e-4)


def test_an_arrow_column_that_polars_cannot_hold_does_not_matter_until_it_is_read():
    table = pa.table(claims(KATHMANDU, 30)[1])
    table = table.append_column("term", pa.array([(1, 2, 3)] * 30, pa.month_day_nano_interval()))
    assert netgain.evaluate(table, CASE, scores="score", rules=0.5).to_dict()["rows"] == 30


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_a_fixed_zone_is_written_out_again(suffix, tmp_path):
    times, table = claims(KATHMANDU, 30)
    write_batches(
        (raw for raw, _ in read_batches(as_form(table, "parquet", tmp_path))), tmp_path / f"out.{suffix}"
    )
    assert read_table(tmp_path / f"out.{suffix}").frame["filed"][0] == times[0].replace(tzinfo=None)
