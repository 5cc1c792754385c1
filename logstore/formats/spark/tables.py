"""Building the stored tables in Arrow."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import pyarrow as pa

from logstore.formats.arrow import schema
from logstore.formats.contract import REJECT_COLUMNS, REJECTS
from logstore.formats.spark.stored import STORED

Row = dict[str, Any]


def from_columns(table: str, columns: Mapping[str, Any]) -> pa.Table:
    return pa.Table.from_arrays([columns[name] for name in STORED[table]], schema=_schema(table))


def from_rows(table: str, rows: Sequence[Row]) -> pa.Table:
    """A column that a row leaves out is null."""
    return pa.Table.from_struct_array(pa.array(rows, pa.struct(_schema(table))))


@cache
def _schema(table: str) -> pa.Schema:
    return schema(REJECT_COLUMNS if table == REJECTS else STORED[table])
