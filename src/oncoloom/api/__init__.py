"""The public functions, which the package exports lazily."""
