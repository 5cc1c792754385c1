"""Polars' way to do each job: `python -m bench.peers.polars_jobs JOB LOG FOLDER`."""

import sys

import polars as pl

from bench.peers import text_columns


def log4j(log: str) -> pl.LazyFrame:
    def split(column: str, at: str, before: str, after: str) -> pl.Expr:
        return pl.col(column).str.splitn(at, 2).struct.rename_fields([before, after]).struct.unnest()

    ts = pl.col("head").str.head(23).str.to_datetime("%Y-%m-%d %H:%M:%S,%3f", strict=False)
    return (
        pl.scan_lines(log, name="line")
        .with_columns(split("line", " [", "head", "rest"))
        .with_columns(split("rest", "] ", "thread", "rest"))
        .with_columns(split("rest", ": ", "logger", "message"))
        .select(
            ts.alias("ts"),
            pl.col("head").str.slice(24).alias("level"),
            "thread",
            "logger",
            pl.coalesce("message", "line"),
        )
    )


def access(log: str) -> pl.LazyFrame:
    types = dict.fromkeys(text_columns.ACCESS, pl.String) | {"status": pl.Int16, "bytes": pl.Int64}
    words = pl.col("request").str.splitn(" ", 3).struct.rename_fields(["method", "url", "protocol"])
    ts = (pl.col("time") + pl.col("zone")).str.to_datetime("[%d/%b/%Y:%H:%M:%S%z]").dt.replace_time_zone(None)
    return (
        pl.scan_csv(log, separator=" ", has_header=False, schema=types, null_values="-")
        .with_columns(words.struct.unnest(), ts=ts)
        .select("ts", "client", "method", "url", "status", "bytes", "referrer", "user_agent")
    )


def jsonl(log: str) -> pl.LazyFrame:
    types = dict.fromkeys(["time", *text_columns.JSON_TEXTS], pl.String)
    return (
        pl.scan_ndjson(log, schema=types | dict.fromkeys(text_columns.JSON_NUMBERS, pl.Int64))
        .with_columns(pl.col("time").str.to_datetime("%Y-%m-%dT%H:%M:%S%.3fZ"), pl.col("level").str.to_uppercase())
        .rename({"time": "ts", "msg": "message"})
    )


if __name__ == "__main__":
    job, log, out = sys.argv[1:]
    rows = {"log4j": log4j, "access": access, "jsonl": jsonl}[job](log)
    rows.sink_parquet(f"{out}/rows.parquet", compression="zstd", compression_level=1, maintain_order=False)
