"""What the command found, in the reader's words: for the terminal, as JSON and as a page."""
