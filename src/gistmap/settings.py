"""The settings that every estimator and job shares."""

from dataclasses import dataclass

from gistmap.encoders import Resources
from gistmap.errors import check_choice, check_count
from gistmap.feedback import warn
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
