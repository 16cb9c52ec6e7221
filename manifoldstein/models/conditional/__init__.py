"""A law for each row."""
