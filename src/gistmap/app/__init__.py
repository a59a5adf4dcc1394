"""`gistmap open`: the report's page with controls added, served to this computer only."""
