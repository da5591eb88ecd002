"""Reading: sources of raw rows, and the blocks of prepared rows that the engine computes with."""
