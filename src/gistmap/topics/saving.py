"""A topic model as it is saved. The keys here, and the fields of `Topic`, are the format."""

import numpy as np

from gistmap.io.store import Saved
from gistmap.options import Settings
from gistmap.text.cleaning import Cleaner
from gistmap.topics.coding.coder import CodeScorer
from gistmap.topics.coding.lessons import Lessons
from gistmap.topics.naming.phrases import Wording
from gistmap.topics.scorer import NetworkScorer, Space
from gistmap.topics.state import Clusters, Scorer, State, Topic
from gistmap.topics.student import StudentScorer

_CLUSTER_ARRAYS = ("topic", "dropped", "size", "distinct", "positions")


def pack_state(state: State) -> Saved:
    scorer_data, scorer_arrays = state.scorer.pack()
    data = {
        "reading": {"language": state.language, **state.cleaner.pack()},
        "scorer": scorer_data,
        "topics": list(map(vars, state.topics)),
        "next_id": state.next_id,
        "moves": dict(state.moves),
        "lessons": state.lessons or [],
        "shared": list(state.shared.items()),
        "outdated": state.is_outdated,
        "examples": state.clusters.examples,
        "settings": {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in state.fitted_with.items()
        },
    }
    arrays = {f"clusters.{name}": getattr(state.clusters, name) for name in _CLUSTER_ARRAYS}
    arrays |= {**state.clusters.wording.pack(), **scorer_arrays}
    return Saved(state.kind, data, arrays)


def unpack_state(saved: Saved, scorer: Scorer) -> State:
    data, arrays = saved.data, saved.arrays
    own = {name: np.array(arrays[f"clusters.{name}"]) for name in _CLUSTER_ARRAYS}
    clusters = Clusters(**own, examples=data["examples"], wording=Wording.unpack(arrays))
    return State(
        kind=saved.kind,
        fitted_with=data["settings"],
        language=data["reading"]["language"],
        cleaner=Cleaner.unpack(data["reading"]),
        scorer=scorer,
        clusters=clusters,
        topics=tuple(Topic(**topic) for topic in data["topics"]),
        next_id=data["next_id"],
        moves=data["moves"],
        lessons=Lessons.from_json(data["lessons"]) or None,
        shared={tuple(clusters): rows for clusters, rows in data["shared"]},
        is_outdated=data["outdated"],
    )


def unpack_scorer(saved: Saved, settings: Settings) -> Scorer:
    data, language = saved.data["scorer"], saved.data["reading"]["language"]
    space = Space.unpack(data, saved.arrays, language, settings.encoder, settings.resources)
    if "student" in data and settings.quality != "exact":
        return StudentScorer.unpack(data, saved.arrays, space)
    return (CodeScorer if "coder" in data else NetworkScorer).unpack(data, saved.arrays, space)
