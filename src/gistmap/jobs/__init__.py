"""Label and match inputs of any size: in chunks, a file at a time, here or on Dask's workers."""
