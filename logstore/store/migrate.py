"""Brings a store of an earlier format up to date, one numbered step at a time."""

from importlib import import_module

from logstore.store import layout as store_layout
from logstore.store.database import Database
from logstore.store.layout import Layout


def migrate(layout: Layout, database: Database) -> None:
    """For the writer only. The version moves after each step, so a step that was killed runs again."""
    for version in range(layout.version() + 1, store_layout.FORMAT_VERSION + 1):
        import_module(f"logstore.migrations.to_{version:04}").apply(layout, database)
        layout.set_version(version)
