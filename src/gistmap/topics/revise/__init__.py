"""Edit and update a fitted model."""
