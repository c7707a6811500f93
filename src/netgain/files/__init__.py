"""Read and write tables: CSV, Excel, Parquet, JSON Lines and data frames."""
