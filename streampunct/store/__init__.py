"""Writing zarr groups: results, models and generated data."""
