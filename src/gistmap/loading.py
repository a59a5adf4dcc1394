"""Open whatever gistmap saved."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from gistmap.feedback import InputError
from gistmap.io.output.atomic import InputPaths
from gistmap.io.store import FORMAT, Saved, read_saved, write_saved
from gistmap.migration import migrated, with_reading
from gistmap.options import Settings
from gistmap.topics.labelling import Fit
from gistmap.topics.saving import pack_state, unpack_scorer, unpack_state
from gistmap.topics.state import State

if TYPE_CHECKING:
    from gistmap.estimators import TopicEstimator
    from gistmap.retrieval.index import Index

Fitted: TypeAlias = "State | Index"
TOPIC_KINDS = ("TopicModel", "TSCTM")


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
    from gistmap.papers.cgnet.space import ConceptIndex

    settings = Settings(encoder, n_jobs=n_jobs, cache=cache, device=device)
    found = open_saved(path, settings)
    if isinstance(found, State):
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
        if saved.kind in TOPIC_KINDS:
            return unpack_model(saved, settings)
        saved = _current(saved, settings)
        if saved.kind == "Matcher":
            from gistmap.retrieval.default import DefaultIndex

            return DefaultIndex.unpack(saved, settings)
        if saved.kind == "CGNet":
            from gistmap.papers.cgnet.space import ConceptIndex

            return ConceptIndex.unpack(saved, settings.threads)
    raise InputError(f"This gistmap doesn't know the {saved.kind!r} in {path}. Upgrade gistmap.")


def open_model(path: str | Path, settings: Settings) -> State:
    with read_saved(path) as saved:
        if saved.kind in TOPIC_KINDS:
            return unpack_model(saved, settings)
    raise InputError(f"{path} is an index of documents. Give the model/ of `gistmap topics`.")


def unpack_model(saved: Saved, settings: Settings) -> State:
    saved = _current(saved, settings)
    if saved.kind == "TopicModel":
        return unpack_state(saved, unpack_scorer(saved, settings))
    from gistmap.papers.tsctm.scorer import CountScorer

    language = saved.data["reading"]["language"]
    return unpack_state(saved, CountScorer.unpack(saved.data["scorer"], saved.arrays, language))


def save_fitted(fitted: Fitted, path: str | Path, inputs: InputPaths = ()) -> None:
    saved = pack_state(fitted) if isinstance(fitted, State) else fitted.pack()
    write_saved(path, saved, inputs=inputs)


def topic_estimator(
    learned: Fit | State, settings: Settings, index: Any = None
) -> "TopicEstimator":
    from gistmap.estimators import TopicModel
    from gistmap.papers.tsctm import TSCTM

    state = learned.state if isinstance(learned, Fit) else learned
    if state.kind == "TSCTM":
        model: TopicEstimator = TSCTM(**state.fitted_with, n_jobs=settings.n_jobs)
    else:
        running = settings.resources._asdict()
        model = TopicModel(**state.fitted_with, encoder=settings.encoder, **running)
    return model._keep(learned, index)  # noqa: SLF001


def _current(saved: Saved, settings: Settings) -> Saved:
    # A model that began in an earlier release may still know texts as that release cleaned them.
    if saved.format == FORMAT and not saved.data.get("reading", {}).get("known"):
        return saved
    return with_reading(saved) if saved.format == FORMAT else migrated(saved, settings)
