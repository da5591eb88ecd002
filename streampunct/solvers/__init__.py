"""Finding leading eigenpairs, and measuring how good they are."""
