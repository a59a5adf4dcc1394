"""Learn from the codes that people gave, and say how far to trust the result."""
