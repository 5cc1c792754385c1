"""DuckDB over a store: the session, the tables read from stored blocks, and ways to get results out."""
