"""Score short texts against long documents, and say why."""
