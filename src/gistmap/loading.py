"""Open whatever gistmap saved."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from gistmap.errors import InputError
from gistmap.io.store import FORMAT, read_saved, write_saved
from gistmap.settings import Settings

if TYPE_CHECKING:
    from gistmap.retrieval.index import Index
    from gistmap.topics.estimator import TopicEstimator
    from gistmap.topics.fitted import Fit

Fitted: TypeAlias = "Fit | Index"


def load(
    path: str | Path,
    *,
    encoder: Any = "auto",
    n_jobs: int | None = None,
    cache: bool = True,
    device: str = "cpu",
) -> Any:
    """Open a saved topic model or index.

    `encoder` is needed only if the model was fitted with your own, or if its encoder's folder has
    moved. The other settings are those of the estimators.
    """
    from gistmap.matcher import Matcher
    from gistmap.papers.cgnet import CGNet
    from gistmap.papers.cgnet.state import ConceptIndex
    from gistmap.topics.fitted import Fit

    settings = Settings(encoder, n_jobs=n_jobs, cache=cache, device=device)
    found = open_saved(path, settings)
    if isinstance(found, Fit):
        return topic_estimator(found, settings)
    matcher: Any = Matcher(language=found.language, random_state=found.seed)
    if isinstance(found, ConceptIndex):
        fitted = found.saved.data["settings"]
        matcher = CGNet(**fitted | {"ngram_range": tuple(fitted["ngram_range"])})
    matcher.index_ = found
    return matcher.set_params(encoder=encoder, **settings.resources._asdict())


def open_saved(path: str | Path, settings: Settings) -> Fitted:
    """The plain state, without an estimator. Only the code for its kind is imported."""
    with read_saved(path) as saved:
        if saved.format < FORMAT:
            from gistmap.migration import migrated

            saved = migrated(saved, settings)
        if saved.kind in ("TopicModel", "TSCTM"):
            from gistmap.topics.fitted import Fit
            from gistmap.topics.saving import restore_state

            return Fit(restore_state(saved, settings))
        if saved.kind == "Matcher":
            from gistmap.retrieval.default import DefaultIndex

            return DefaultIndex.unpack(saved, settings)
        if saved.kind == "CGNet":
            from gistmap.papers.cgnet.state import ConceptIndex

            return ConceptIndex.unpack(saved, settings.threads)
    raise InputError(
        f"{path} holds a {saved.kind!r}, which this gistmap doesn't know. Upgrade gistmap."
    )


def save_fitted(fitted: Fitted, path: str | Path) -> None:
    from gistmap.topics.fitted import Fit
    from gistmap.topics.saving import save_state

    if isinstance(fitted, Fit):
        save_state(fitted.state, path)
    else:
        write_saved(path, fitted.pack())


def topic_estimator(fit: "Fit", settings: Settings) -> "TopicEstimator":
    from gistmap.papers.tsctm import TSCTM
    from gistmap.topics.estimator import TopicModel
    from gistmap.topics.fitted import with_fit

    if fit.state.kind == "TSCTM":
        return with_fit(TSCTM(**fit.state.fitted_with, n_jobs=settings.n_jobs), fit)
    running = settings.resources._asdict()
    return with_fit(TopicModel(**fit.state.fitted_with, encoder=settings.encoder, **running), fit)
