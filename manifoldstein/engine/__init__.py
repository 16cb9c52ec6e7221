"""Sums features over blocks of rows."""
