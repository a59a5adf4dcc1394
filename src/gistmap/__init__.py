"""Find the topics of short texts, match them to documents, and see what no document answers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Names load on first use, so that `gistmap --help` doesn't wait for NumPy and scikit-learn.
_HOMES = {
    "Assignments": "jobs.assignments",
    "CGNet": "matching.cgnet",
    "Document": "files",
    "Explanation": "matching.explanation",
    "Gaps": "jobs.gaps",
    "GistmapWarning": "feedback",
    "InputError": "errors",
    "Matcher": "matching.matcher",
    "Matches": "jobs.matches",
    "TSCTM": "topics.tsctm",
    "Table": "results",
    "Topics": "jobs.topics",
    "TopicModel": "topics.estimator",
    "assign": "matching.assignment",
    "edit": "topics.revise.editing",
    "find_assignments": "jobs.assignments",
    "find_gaps": "jobs.gaps",
    "find_matches": "jobs.matches",
    "find_topics": "jobs.topics",
    "load": "loading",
    "name_topics": "topics.naming.llm",
    "read_documents": "files",
    "read_texts": "files",
    "shares_by_group": "topics.shares",
    "shares_over_time": "topics.shares",
    "teach": "topics.coding.teaching",
    "update": "topics.revise.updating",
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
    "read_documents",
    "read_texts",
    "shares_by_group",
    "shares_over_time",
    "teach",
    "update",
]

if TYPE_CHECKING:
    from gistmap import metrics
    from gistmap.errors import InputError
    from gistmap.feedback import GistmapWarning
    from gistmap.files import Document, read_documents, read_texts
    from gistmap.jobs.assignments import Assignments, find_assignments
    from gistmap.jobs.gaps import Gaps, find_gaps
    from gistmap.jobs.matches import Matches, find_matches
    from gistmap.jobs.topics import Topics, find_topics
    from gistmap.loading import load
    from gistmap.matching.assignment import assign
    from gistmap.matching.cgnet import CGNet
    from gistmap.matching.explanation import Explanation
    from gistmap.matching.matcher import Matcher
    from gistmap.results import Table
    from gistmap.topics.coding.teaching import teach
    from gistmap.topics.estimator import TopicModel
    from gistmap.topics.naming.llm import name_topics
    from gistmap.topics.revise.editing import edit
    from gistmap.topics.revise.updating import update
    from gistmap.topics.shares import shares_by_group, shares_over_time
    from gistmap.topics.tsctm import TSCTM
else:

    def __getattr__(name: str) -> Any:
        if name == "metrics":
            return import_module("gistmap.metrics")
        if name not in _HOMES:
            raise AttributeError(f"module 'gistmap' has no attribute {name!r}")
        return getattr(import_module(f"gistmap.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
