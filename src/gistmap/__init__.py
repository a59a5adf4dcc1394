"""Find the topics of short texts, match them to documents, and see what no document answers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Names load on first use, so that `gistmap --help` doesn't wait for NumPy and scikit-learn.
_HOMES = {
    "Assignments": "pipeline.assignments",
    "CGNet": "papers.cgnet",
    "Document": "io",
    "Explanation": "retrieval.explanation",
    "Gaps": "jobs",
    "GistmapWarning": "feedback",
    "InputError": "errors",
    "Matcher": "matcher",
    "Matches": "pipeline.matches",
    "Project": "project",
    "TSCTM": "papers.tsctm",
    "Table": "results",
    "Topics": "jobs",
    "TopicModel": "estimators",
    "assign": "assignment.solver",
    "edit": "estimators",
    "find_assignments": "pipeline.assignments",
    "find_gaps": "jobs",
    "find_matches": "pipeline.matches",
    "find_topics": "jobs",
    "load": "loading",
    "name_topics": "estimators",
    "open_project": "project",
    "read_documents": "io",
    "read_texts": "io",
    "shares_by_group": "survey.shares",
    "shares_over_time": "survey.shares",
    "teach": "estimators",
    "update": "estimators",
}

__all__ = [
    "TSCTM",
    "Assignments",
    "CGNet",
    "Document",
    "Explanation",
    "Gaps",
    "GistmapWarning",
    "InputError",
    "Matcher",
    "Matches",
    "Project",
    "Table",
    "TopicModel",
    "Topics",
    "assign",
    "edit",
    "find_assignments",
    "find_gaps",
    "find_matches",
    "find_topics",
    "load",
    "metrics",
    "name_topics",
    "open_project",
    "read_documents",
    "read_texts",
    "shares_by_group",
    "shares_over_time",
    "teach",
    "update",
]

if TYPE_CHECKING:
    from gistmap import metrics
    from gistmap.assignment.solver import assign
    from gistmap.errors import InputError
    from gistmap.estimators import TopicModel, edit, name_topics, teach, update
    from gistmap.feedback import GistmapWarning
    from gistmap.io import Document, read_documents, read_texts
    from gistmap.jobs import Gaps, Topics, find_gaps, find_topics
    from gistmap.loading import load
    from gistmap.matcher import Matcher
    from gistmap.papers.cgnet import CGNet
    from gistmap.papers.tsctm import TSCTM
    from gistmap.pipeline.assignments import Assignments, find_assignments
    from gistmap.pipeline.matches import Matches, find_matches
    from gistmap.project import Project, open_project
    from gistmap.results import Table
    from gistmap.retrieval.explanation import Explanation
    from gistmap.survey.shares import shares_by_group, shares_over_time
else:

    def __getattr__(name: str) -> Any:
        if name == "metrics":
            return import_module("gistmap.metrics")
        if name not in _HOMES:
            raise AttributeError(f"module 'gistmap' has no attribute {name!r}")
        return getattr(import_module(f"gistmap.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
