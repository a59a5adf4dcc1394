"""Write tables and folders, whole or not at all."""
