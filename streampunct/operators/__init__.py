"""Symmetric matrices that exist only as a way to multiply a block of vectors."""
