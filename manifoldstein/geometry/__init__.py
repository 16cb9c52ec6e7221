"""Manifolds, and samples on them."""
