"""Bahadur efficiency and power studies."""
