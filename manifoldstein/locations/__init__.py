"""The search for the most telling locations or frequencies."""
