"""Check CGNet's parameters, and turn them into plain values that a saved model can hold."""

import os
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

from gistmap.errors import InputError, check_choice, check_count
from gistmap.papers.cgnet.phrases import KINDS

_CHOICES = {
    "phrases": KINDS,
    "reconstruction": ("sinkhorn", "mse"),
    "capacities": ("tfidf", "sum", "ones"),
}
_SWITCHES = ("normalize_capacities", "exact_evidence")
# Each count's least value, and what else it may be.
_COUNTS: dict[str, tuple[Any, ...]] = {
    "n_concepts": (0,),
    "min_count": (1, "auto"),
    "epochs": (1,),
    "max_steps": (1, None),
    "removed_components": (0, None),
    "random_state": (0,),
}
_RANGES: dict[str, tuple[Callable[[float], bool], tuple[str, ...]]] = {
    "above 0 and at most 1": (lambda value: 0 < value <= 1, ("max_df", "threshold")),
    "above 0": (
        lambda value: 0 < value < float("inf"),
        ("sharpness", "sinkhorn_epsilon", "init_scale", "learning_rate"),
    ),
    "of 0 or more": (
        lambda value: 0 <= value < float("inf"),
        ("divergence_weight", "evidence_weight"),
    ),
}


def checked_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that shape a fitted model. Those of the encoder are checked with it."""
    settings: dict[str, Any] = {"language": str(given["language"])}
    for name, choices in _CHOICES.items():
        check_choice(name, given[name], choices)
        settings[name] = str(given[name])
    for name in _SWITCHES:
        check_choice(name, given[name], (True, False))
        settings[name] = bool(given[name])
    for name, (least, *others) in _COUNTS.items():
        value = given[name]
        settings[name] = value if value in others else check_count(name, value, least)
    for allowed, (fits, names) in _RANGES.items():
        for name in names:
            value = given[name]
            if isinstance(value, bool) or not isinstance(value, Real) or not fits(float(value)):
                raise InputError(f"{name} must be a number {allowed}, not {value!r}.")
            settings[name] = float(value)
    return settings | {
        "ngram_range": _ngram_range(given["ngram_range"]),
        "vectors": _file_name(given["vectors"]),
    }


def _ngram_range(value: Any) -> list[int]:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise InputError(f"ngram_range must be two lengths, such as (1, 2), not {value!r}.")
    shortest = check_count("ngram_range[0]", value[0])
    return [shortest, check_count("ngram_range[1]", value[1], shortest)]


def _file_name(value: Any) -> str | None:
    if value is not None and not isinstance(value, str | os.PathLike):
        raise InputError(
            f"vectors must be the path of a word2vec, GloVe or fastText file, not this "
            f"{type(value).__name__}. To compute your own, pass a function as encoder."
        )
    return None if value is None else os.fspath(value)
