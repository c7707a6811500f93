"""On a real local Spark. One session serves every test."""

import shutil
import sys

import polars as pl
import pytest
from engines.alike import INEXACT, agree, history
from engines.formulas import CORNERS, GRID, hold_equal
from tables import simple

import netgain
from netgain import InputError

pytestmark = pytest.mark.skipif(not shutil.which("java"), reason="Spark needs Java")
TABLE = history(2_000)


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    sql = pytest.importorskip("pyspark.sql")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        settings = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # quicker to start
            "spark.python.sql.dataFrameDebugging.enabled": False,
            "spark.ui.enabled": False,
            "spark.ui.showConsoleProgress": False,
            "spark.sql.shuffle.partitions": 2,
            "spark.sql.ansi.enabled": True,
            "spark.sql.session.timeZone": "Pacific/Auckland",
            "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        }
        session = sql.SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
        yield session
        session.stop()


@pytest.fixture
def in_spark(spark, tmp_path_factory):
    def loaded(table, parts=3):
        folder = tmp_path_factory.mktemp("table")
        for number in range(parts):
            table.gather_every(parts, number).write_parquet(folder / f"{number}.parquet")
        return spark.read.parquet(str(folder))

    return loaded


def test_formulas_give_what_numpy_gives_in_ansi_mode(in_spark):
    hold_equal(in_spark(GRID), CORNERS)


def test_a_fixed_rule_gives_the_summary_from_memory(in_spark):
    table = TABLE.rename({"amount": "sum.in EUR"})
    gain = {
        "approve": {"good": "`sum.in EUR` / 50", "fraud": "-`sum.in EUR` * (1 + (country == 'dk'))"},
        "block": 0,
    }
    case = simple(
        gain=gain, baseline={"column": "today"}, columns={"weight": "w", "group": "customer", "time": "day"}
    )
    asked = {"scores": "score", "rules": 0.2, "by": "country"}
    found = netgain.evaluate(in_spark(table), case, **asked).to_dict()
    assert found["method"]["engine"] == "Spark"
    agree(found, netgain.evaluate(table, case, **asked).to_dict(), skip=INEXACT)


def test_learned_rules_and_intervals_are_those_of_polars_however_the_rows_are_partitioned(in_spark):
    table = TABLE.with_columns(pl.col("score").sqrt(), pl.col("customer").str.slice(1).cast(int))
    asked = {"scores": "score", "rules": ["auto", "best-cutoff"], "folds": 2, "grid": 0.01}
    found = netgain.evaluate(in_spark(table), simple(), **asked).to_dict()
    wanted = netgain.evaluate(table, simple(), in_memory=False, **asked).to_dict()
    agree(found, wanted, skip={"engine"}, rel=1e-6)


def test_rows_that_are_alike_are_still_spread_over_the_buckets(in_spark):
    table, case = TABLE.with_columns(amount=100.0), simple()
    found, wanted = (netgain.evaluate(t, case, decisions="vendor").table() for t in (in_spark(table), table))
    assert found["gain"][0] == pytest.approx(wanted["gain"][0], rel=1e-9)
    assert found["uplift_low"][0] == pytest.approx(wanted["uplift_low"][0], rel=0.1)


def test_bad_input_is_refused_with_its_count(in_spark):
    table = TABLE.with_columns(
        amount=pl.when(pl.int_range(pl.len()) < 3).then(float("nan")).otherwise("amount")
    )
    with pytest.raises(InputError, match="'amount' is blank or infinite in 3 rows"):
        netgain.evaluate(in_spark(table), simple(), scores="score")


@pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")
@pytest.mark.parametrize("kind", ["scores", "model"])
def test_the_monitor_gives_the_figures_from_memory(in_spark, kind):
    if kind == "model":
        policy = netgain.fit(TABLE.select("x1", "x2", "amount", "fraud"), simple(), model="logistic")
    else:
        policy = netgain.evaluate(TABLE, simple(), scores="score").policy()
    later = history(1_000, seed=1).with_columns(
        pl.when(pl.col("x2") < 1).then("fraud"),
        pl.col("day").cast(pl.Datetime("us", "Pacific/Auckland" if kind == "model" else None)),
    )
    found, wanted = (netgain.monitor(table, policy, by="day").to_dict() for table in (in_spark(later), later))
    agree(found, wanted, skip={"low", "high", "text"})
