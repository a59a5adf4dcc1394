"""Share texts out among documents, within their capacity."""
