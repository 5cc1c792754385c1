"""The store on disk: RocksDB as the system of record, and Parquet segments as its index. See docs/store-format.md."""
