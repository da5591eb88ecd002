"""One conversion, from the budget to the published store."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import zarr
from tqdm import tqdm

from ..data.dataset import Dataset
from ..data.moments import Missing
from ..data.opening import open_source
from ..data.sources import Source
from ..errors import InputError
from ..runtime.budget import MIB, PROCESS_BYTES, Budget, parse_memory
from ..runtime.scratch import Scratch
from ..store.publish import ATTRIBUTE, Output
from .options import TableOptions
from .parquet import ParquetTable
from .table import Table
from .text import OPENERS, TextTable
from .writing import write_source, write_table

_CHUNK_BYTES = 4 * MIB
_NO_OPTIONS = TableOptions()


def convert(
    data: Any,
    out: str | Path,
    *,
    table: TableOptions = _NO_OPTIONS,
    array: str | None = None,
    sample_axis: int = 0,
    dtype: str | None = None,
    memory: int | str | None = None,
    scratch: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> list[str]:
    """Stream a table, or any data that can be fitted, into a zarr group with the array ``X``.

    The parameters are the options of ``streampunct convert``. Returns the lines of a summary, which
    accounts for every column that did not become a feature.
    """
    total, files = parse_memory(memory), Scratch(scratch)
    try:
        with Output(out, "converted data", overwrite, [data], scratch).publishing() as group:
            opened = _open(data, table, array, sample_axis)
            summary = _copy(opened, group, total, files.new_file, dtype, progress)
            group.attrs[ATTRIBUTE] = {"format": 1, "converted": summary}
    finally:
        files.remove()
    return summary


def _open(data: Any, options: TableOptions, array: str | None, sample_axis: int) -> Table | Source:
    path = Path(data if isinstance(data, str | Path) and "://" not in str(data) else "")
    suffix = (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()
    parquet = suffix in (".parquet", ".pq")
    if not (parquet or suffix in (".csv", ".tsv", ".tab", ".txt") or options.delimiter):
        if options != _NO_OPTIONS:
            raise InputError(
                f"Options for tables need a .csv, .tsv, .txt or .parquet file, or --delimiter; got {data}."
            )
        return open_source(data, array, sample_axis)
    if array is not None or sample_axis:
        raise InputError(
            "--array and --sample-axis are not for tables. If the samples are the table's columns, "
            "convert it as it is, and pass --sample-axis 1 to the command that reads the result."
        )
    return ParquetTable(path, options) if parquet else TextTable(path, options)


def _copy(
    data: Table | Source,
    group: zarr.Group,
    total: int,
    new_file: Callable[[], Path],
    dtype: Any,
    progress: bool,
) -> list[str]:
    row_bytes = (
        data.row_bytes
        if isinstance(data, Source)
        else 8 * len(data.feature_names) + 256 * len(data.roles.kept_beside)
    )
    budget = Budget.divide(total, PROCESS_BYTES, 1, row_bytes, data.decode_bytes)
    size, spare = min(budget.slice_bytes, _CHUNK_BYTES), budget.pool // 3
    step = max(1, size // row_bytes)
    shown: dict[str, Any] = {
        "desc": "convert",
        "unit": "batch",
        "disable": not progress,
        "leave": False,
        "delay": 1,
    }
    if isinstance(data, Table):
        data.stage(new_file, spare, step)
        return write_table(group, data, tqdm(data.batches(step), **shown), size, dtype)
    source = data.staged(new_file, spare)
    slices = (rows for _, rows in Dataset(source, Missing()).raw(0, source.rows, step))
    return write_source(group, source, tqdm(slices, **shown), size, dtype)
