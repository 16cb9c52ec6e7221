"""Null distributions: where the rivals of the data come from, and how they give a p-value."""
