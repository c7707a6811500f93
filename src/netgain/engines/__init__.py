"""Tables that stay in Polars, DuckDB or Spark. Narwhals expressions go in, and only aggregates come back."""
