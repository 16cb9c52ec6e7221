"""Functions of a row whose means a test compares."""
