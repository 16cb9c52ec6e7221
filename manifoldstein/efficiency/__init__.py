"""Bahadur slopes, power studies, and the check of Stein's identity."""
