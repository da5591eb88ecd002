"""All numba code: short serial loops that fill a caller's array. Callers validate."""
