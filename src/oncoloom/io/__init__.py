"""One reader per format, and the writers."""
