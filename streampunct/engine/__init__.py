"""From settings and data to a finished fit. The estimators and the commands are thin layers over this."""
