"""Features at a few locations or frequencies, and the search for the most telling ones."""
