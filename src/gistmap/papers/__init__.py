"""The two papers' methods, as published: TSCTM and CGNet."""
