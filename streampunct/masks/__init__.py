"""Masks: which entries are kept, as pure functions of a seed, and the order in which to visit them."""
