"""Downloads from public services."""
