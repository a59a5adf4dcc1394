"""A folder that remembers: its rows, its settings, and every decision that readers made."""

from gistmap.project.project import Project, open_project
from gistmap.project.store import is_project
