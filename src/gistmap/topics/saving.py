"""A topic model as a saved folder. The keys here are the format, whatever the fields are called."""

from pathlib import Path

import numpy as np

from gistmap.io.store import Saved, write_saved
from gistmap.settings import Settings
from gistmap.text.cleaning import Cleaner
from gistmap.topics.coding.lessons import Lessons, pack_codes, unpack_codes
from gistmap.topics.coding.scorer import CodeScorer
from gistmap.topics.naming.wording import Wording
from gistmap.topics.scorer import NetworkScorer
from gistmap.topics.space import Space
from gistmap.topics.state import Clusters, Scorer, State, Topic
from gistmap.topics.student import StudentScorer

_TOPIC_KEYS = (
    "id",
    "name",
    "words",
    "examples",
    "theme",
    "own_name",
    "own_theme",
    "description",
    "excluded",
)
_CLUSTER_ARRAYS = ("topic", "dropped", "size", "distinct", "positions")


def save_state(state: State, path: str | Path) -> None:
    scorer_data, scorer_arrays = state.scorer.pack()
    data = {
        "reading": {"language": state.language, **state.cleaner.pack()},
        "scorer": scorer_data,
        "topics": [{key: getattr(topic, key) for key in _TOPIC_KEYS} for topic in state.topics],
        "next_id": state.next_id,
        "moves": dict(state.moves),
        "outdated": state.is_outdated,
        "examples": state.clusters.examples,
        "settings": {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in state.fitted_with.items()
        },
    }
    arrays = {f"clusters.{name}": getattr(state.clusters, name) for name in _CLUSTER_ARRAYS}
    arrays |= {**state.clusters.wording.pack(), **scorer_arrays}
    arrays |= pack_codes("shared", state.shared)
    arrays["shared.rows"] = np.array(list(state.shared.values()), np.int64)
    arrays |= state.lessons.pack() if state.lessons else {}
    write_saved(path, Saved(state.kind, data, arrays))


def restore_state(saved: Saved, settings: Settings) -> State:
    data, arrays = saved.data, saved.arrays
    clusters = Clusters(
        **{name: np.array(arrays[f"clusters.{name}"]) for name in _CLUSTER_ARRAYS},
        examples=data["examples"],
        wording=Wording.unpack(arrays),
    )
    shared = dict(zip(unpack_codes("shared", arrays), arrays["shared.rows"].tolist(), strict=True))
    return State(
        kind=saved.kind,
        fitted_with=data["settings"],
        language=data["reading"]["language"],
        cleaner=Cleaner.unpack(data["reading"]),
        scorer=_restore_scorer(saved, settings),
        clusters=clusters,
        topics=tuple(Topic(**topic) for topic in data["topics"]),
        next_id=data["next_id"],
        moves=data["moves"],
        lessons=Lessons.unpack(arrays) if "lessons.rows" in arrays else None,
        shared=shared,
        is_outdated=data["outdated"],
    )


def _restore_scorer(saved: Saved, settings: Settings) -> Scorer:
    data, language = saved.data["scorer"], saved.data["reading"]["language"]
    if saved.kind == "TSCTM":
        from gistmap.papers.tsctm.scorer import CountScorer

        return CountScorer.unpack(data, saved.arrays, language)
    space = Space.unpack(data, saved.arrays, language, settings.encoder, settings.resources)
    if "student" in data and settings.quality != "exact":
        return StudentScorer.unpack(data, saved.arrays, space)
    return (CodeScorer if "coder" in data else NetworkScorer).unpack(data, saved.arrays, space)
