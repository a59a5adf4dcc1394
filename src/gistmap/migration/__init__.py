"""Bring what an earlier release saved up to today's format. No other code knows of formats."""
