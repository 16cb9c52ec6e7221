"""Stein operators, and the features that they give. Nothing here knows about models."""
