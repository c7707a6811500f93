"""Open a Parquet file or a folder of them: with Polars, or with PyArrow if a column has a type that Polars lacks."""

import re
from base64 import b64decode
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

import polars as pl

from netgain.errors import InputError
from netgain.files.frames import count_batch_rows, frame_from_arrow, open_lazy
from netgain.files.options import Source, Table
from netgain.files.time_zones import allow_fixed_zones

_LONG_DECIMAL = re.compile(r"Decimal\(precision=(?:39|[4-9][0-9])")


def is_parquet(path: Path) -> bool:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return path.is_dir() or (suffix in (".parquet", ".pq") and path.is_file())


def open_parquet(path: Path) -> Source:
    query = scan_parquet_path(path)
    return _open_with_arrow(path) if query is None else open_lazy(query)


def scan_parquet_path(path: Path) -> pl.LazyFrame | None:
    """The table as a query, if it is Parquet that Polars can read."""
    if not is_parquet(path):
        return None
    allow_fixed_zones()
    files = _list_files(path)
    if _has_list_view(files[0]):
        return None
    query = pl.scan_parquet(files, glob=False, hive_partitioning=path.is_dir())
    try:
        schema = query.collect_schema()
    except pl.exceptions.PanicException:
        return None
    # Without PyArrow, Polars can still read the columns beside a long decimal.
    return None if _LONG_DECIMAL.search(str(schema)) and find_spec("pyarrow") else query


def _has_list_view(file: Path) -> bool:
    """Asked first, since Polars prints a panic at such a column. PyArrow is loaded only if there may be a list."""
    stored = b64decode(pl.read_parquet_metadata(file).get("ARROW:schema", ""))
    if not (re.search(b"item\0|element\0", stored) and find_spec("pyarrow")):
        return False
    import pyarrow.parquet

    return any("list_view<" in str(kind) for kind in pyarrow.parquet.read_schema(file).types)


def _open_with_arrow(path: Path) -> Source:
    if not find_spec("pyarrow"):
        raise InputError(f"{path} has a type of column that only PyArrow reads. Run: pip install pyarrow")
    import pyarrow.dataset

    layout = {"partitioning": "hive", "partition_base_dir": str(path)} if path.is_dir() else {}
    dataset = pyarrow.dataset.dataset(list(map(str, _list_files(path))), **layout)
    names = dataset.schema.names

    def parts(columns: list[str], bounded: bool) -> Iterator[Table]:
        scanner = dataset.scanner(columns, batch_size=count_batch_rows(names))
        batches = filter(len, scanner.to_batches()) if bounded else iter([scanner.to_table()])
        first = next(batches, scanner.projected_schema.empty_table())
        return (Table(frame_from_arrow(batch)) for batch in chain([first], batches))

    return Source(names, names, parts)


def _list_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if files := [file for file in sorted(path.rglob("*.parquet")) if _is_data(file, path)]:
        return files
    raise InputError(f"The folder {path} holds no .parquet files. Name a file, or a folder of them.")


def _is_data(file: Path, folder: Path) -> bool:
    """Spark and its kin keep logs and unfinished parts under names that start with '_' or '.'."""
    return file.is_file() and not any(part.startswith(("_", ".")) for part in file.relative_to(folder).parts)
