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
    "assign": "assignment",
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

__all__ = [*_HOMES, "metrics"]

if TYPE_CHECKING:
    from gistmap import metrics as metrics
    from gistmap.assignment import assign as assign
    from gistmap.errors import InputError as InputError
    from gistmap.estimators import TopicModel as TopicModel
    from gistmap.estimators import edit as edit
    from gistmap.estimators import name_topics as name_topics
    from gistmap.estimators import teach as teach
    from gistmap.estimators import update as update
    from gistmap.feedback import GistmapWarning as GistmapWarning
    from gistmap.io import Document as Document
    from gistmap.io import read_documents as read_documents
    from gistmap.io import read_texts as read_texts
    from gistmap.jobs import Gaps as Gaps
    from gistmap.jobs import Topics as Topics
    from gistmap.jobs import find_gaps as find_gaps
    from gistmap.jobs import find_topics as find_topics
    from gistmap.loading import load as load
    from gistmap.matcher import Matcher as Matcher
    from gistmap.papers.cgnet import CGNet as CGNet
    from gistmap.papers.tsctm import TSCTM as TSCTM
    from gistmap.pipeline.assignments import Assignments as Assignments
    from gistmap.pipeline.assignments import find_assignments as find_assignments
    from gistmap.pipeline.matches import Matches as Matches
    from gistmap.pipeline.matches import find_matches as find_matches
    from gistmap.project import Project as Project
    from gistmap.project import open_project as open_project
    from gistmap.results import Table as Table
    from gistmap.retrieval.explanation import Explanation as Explanation
    from gistmap.survey.shares import shares_by_group as shares_by_group
    from gistmap.survey.shares import shares_over_time as shares_over_time
else:

    def __getattr__(name: str) -> Any:
        if name == "metrics":
            return import_module("gistmap.metrics")
        if name not in _HOMES:
            raise AttributeError(f"module 'gistmap' has no attribute {name!r}")
        return getattr(import_module(f"gistmap.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
