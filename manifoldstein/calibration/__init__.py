"""Null distributions: from block sums of any features to one p-value."""
