"""Read long documents."""
