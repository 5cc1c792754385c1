"""`logstore query`."""

import json
from typing import Annotated

import typer

import logstore
from logstore.cli.common import StoreOption


def query(sql: str, format: Annotated[str, typer.Option()] = "table", store: StoreOption = None) -> None:
    """Run SQL on the store's tables."""
    with logstore.open(store) as opened:
        relation = opened.sql(sql)
        if format == "json":
            print(
                json.dumps([dict(zip(relation.columns, row, strict=True)) for row in relation.fetchall()], default=str)
            )
        else:
            relation.show()
