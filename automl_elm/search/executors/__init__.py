"""Where trials run: local processes, or a Dask cluster."""
