"""What a job is asked for: the settings that all share, and the options of a project."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gistmap.encoders import Resources
from gistmap.feedback import InputError, check_choice, check_count, warn
from gistmap.numerics import thread_count


@dataclass(frozen=True)
class Settings:
    """`TopicModel` describes each."""

    encoder: object = "auto"
    language: str = "auto"
    random_state: int = 0
    n_jobs: int | None = None
    cache: bool = True
    device: str = "cpu"
    quality: str = "fast"
    mask: bool = True

    def __post_init__(self) -> None:
        check_choice("quality", self.quality, ("draft", "fast", "exact"))

    @property
    def seed(self) -> int:
        return check_count("random_state", self.random_state, 0) % 2**32

    @property
    def threads(self) -> int:
        return thread_count(self.n_jobs)

    @property
    def resources(self) -> Resources:
        return Resources(self.n_jobs, self.cache, self.device)

    def warn_if_fixed_by(self, given: object) -> None:
        """An estimator that is given to a job overrules the job's encoder and language."""
        if not hasattr(given, "get_params"):
            return
        own = {"encoder": "none"} | given.get_params(deep=False)
        for name in ("encoder", "language"):
            if getattr(self, name) not in ("auto", own[name]):
                warn(f"The {type(given).__name__} keeps its own {name}, whatever `{name}` says.")

    @classmethod
    def of(cls, estimator: object) -> "Settings":
        """An estimator's settings, with the defaults for those that it doesn't have."""
        given = vars(estimator)
        return cls(**{name: given[name] for name in cls.__annotations__.keys() & given.keys()})


@dataclass(frozen=True)
class Options(Settings):
    """`find_topics` and `find_gaps` describe these. Columns are given by name.

    `codebook` holds its entries as dicts, and `tsctm` the settings of that method, if it is used.
    """

    n_topics: int | str = "auto"
    codebook: Sequence[Mapping[str, Any]] = ()
    coded: Sequence[str] = ()
    question: Sequence[str] = ()
    keep_non_answers: bool = False
    tsctm: Mapping[str, Any] | None = None
    pair_by: str | None = None

    time: str | None = None
    by: Sequence[str] = ()
    period: str = "auto"
    date_order: str = "auto"
    score: str | None = None
    scale: str | None = None
    nps: bool = False
    weight: str | None = None
    tone: bool = False

    llm_url: str | None = None
    llm_model: str | None = None
    llm_check: bool = False
    llm_budget: int = 100

    format: str = "csv"
    report: bool = True
    slides: bool = False

    # The keyword arguments of `read_texts` and `read_documents`, for files that come later.
    reading: Mapping[str, Any] = field(default_factory=dict)
    document_reading: Mapping[str, Any] = field(default_factory=dict)
    # The files that were read. Writing spares them, and makes nothing more readable than they are.
    inputs: Sequence[str] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.llm_url or self.llm_model:
            from gistmap.chat import Chat

            # A wrong address is refused before the long work.
            Chat.if_asked(self.llm_url, self.llm_model)
        elif self.llm_check:
            raise InputError("--llm-check needs --llm-url and --llm-model.")
