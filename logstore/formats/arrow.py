"""Arrow's names for the column types that formats declare."""

from functools import cache
from typing import Any

import pyarrow as pa

from logstore.formats.contract import Columns

_TYPES: dict[str, Any] = {
    "BOOLEAN": pa.bool_(),
    "TINYINT": pa.int8(),
    "SMALLINT": pa.int16(),
    "INTEGER": pa.int32(),
    "BIGINT": pa.int64(),
    "UTINYINT": pa.uint8(),
    "USMALLINT": pa.uint16(),
    "UINTEGER": pa.uint32(),
    "UBIGINT": pa.uint64(),
    "HUGEINT": pa.decimal128(38, 0),
    "DOUBLE": pa.float64(),
    "VARCHAR": pa.string(),
    "BLOB": pa.binary(),
    "TIMESTAMP": pa.timestamp("us"),
}


@cache
def arrow_type(name: str) -> Any:
    return pa.list_(arrow_type(name[:-2])) if name.endswith("[]") else _TYPES[name]


def nulls(size: int, kind: Any) -> Any:
    return pa.nulls(size, kind)


def schema(columns: Columns) -> pa.Schema:
    return pa.schema([(name, arrow_type(type_name)) for name, type_name in columns.items()])
