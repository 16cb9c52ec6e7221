"""Files to tables of numbers."""
