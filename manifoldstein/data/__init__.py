"""Samples: their rows, the forms they are written in, how they were recorded, and their order."""
