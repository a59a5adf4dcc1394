"""Turn an `encoder` option, or the identity saved with a model, into an encoder."""

import os
from typing import Any, NamedTuple

from gistmap.encoders import sources
from gistmap.encoders.encoder import OWN_ENCODER, Encoder, EncoderIdentity, MemoryCache, VectorCache
from gistmap.encoders.settings import read_prompts, read_token_limit, read_width
from gistmap.encoders.sources import ModelFiles
from gistmap.encoders.transformer import Transformer, check_gpu
from gistmap.feedback import InputError, check_choice, inform, warn
from gistmap.numerics import thread_count

_SHORT_NAMES = {
    "all-MiniLM-L6-v2": sources.ENGLISH,
    "sentence-transformers/all-MiniLM-L6-v2": sources.ENGLISH,
    "auto": sources.ENGLISH,
    "english": sources.ENGLISH,
    "multilingual": sources.MULTILINGUAL,
}
# Models of one language have about 30,000 word pieces, and those of many over 100,000.
_MULTILINGUAL_VOCABULARY = 100_000


class Resources(NamedTuple):
    """The settings that change how fast an encoder runs."""

    n_jobs: int | None = None
    cache: bool = True
    device: str = "cpu"


def is_none(setting: object) -> bool:
    return setting is None or (isinstance(setting, str) and setting.lower() == "none")


def choose_encoder(setting: Any, multilingual: bool, resources: Resources) -> Encoder | None:
    """Resolve "auto", "best", "none", a hub name, a folder, a function, or an `encode` method."""
    check_choice("device", resources.device, ("cpu", "cuda"))
    if is_none(setting):
        return None
    if not isinstance(setting, str | os.PathLike):
        return _own(setting)
    name = os.fspath(setting)
    precisions = _precisions(resources)
    if name in ("auto", "best") and multilingual:
        if name == "best":
            warn("The larger encoder knows only English, so --quality best has no effect here.")
        name = sources.MULTILINGUAL
        inform(f"Using the multilingual encoder {name}; --encoder overrides that.")
    elif name == "best":
        name = sources.LARGER
    if (name := _SHORT_NAMES.get(name, name)) in (sources.MULTILINGUAL, sources.LARGER):
        # Their int8 exports have unsigned weights, which run one text at a time and less exactly.
        precisions.sort(key=lambda each: each != "rounded")
    elif name == sources.SENTIMENT:
        # Its export is the classifier, which gives no vectors.
        precisions = [each for each in precisions if each in ("rounded", "torch")]
    files = sources.locate(name, precisions)
    if name not in sources.PINS and not files.pooling.is_named:
        inform(
            f"The encoder {name} names no pooling, so it takes its export's, or else the mean. If "
            "it was trained with another, use its authors' own copy."
        )
    encoder = _pretrained(files, resources)
    warn_if_unfit(encoder, multilingual)
    return encoder


def restore_encoder(saved: EncoderIdentity, setting: Any, resources: Resources) -> Encoder:
    """The encoder that a model was fitted with. `setting` is "auto", or says where it is now."""
    check_choice("device", resources.device, ("cpu", "cuda"))
    if is_none(setting):
        raise InputError(f"This model needs its encoder ({saved.name}), so it can't be 'none'.")
    if not isinstance(setting, str | os.PathLike):
        return _own(setting)
    name = _SHORT_NAMES.get(os.fspath(setting), os.fspath(setting))
    if setting == "best" and saved.name != sources.LARGER:
        warn(f"The saved folder fixes the encoder as {saved.name}, so --quality has no effect.")
    if setting in ("auto", "best"):
        if saved == OWN_ENCODER:
            raise InputError(
                "This model was fitted with your own encoder or vectors. Pass the same again: "
                "gistmap.load(path, encoder=...), or vectors=... with the texts."
            )
        name = saved.name
    precisions = _precisions(resources)
    precisions.sort(key=lambda each: (each != saved.precision, each != "float32"))
    revision = saved.revision if name == saved.name else None
    files = sources.locate(name, precisions, revision)
    encoder = _pretrained(files, resources, saved)
    now = encoder.identity
    changed = now[1:3] != saved[1:3] or saved.pooling not in (None, now.pooling)
    if changed and saved != OWN_ENCODER:
        warn(
            f"This model was fitted with {_describe(saved)} but is running with {_describe(now)}. "
            "Results may differ; refit it to be sure."
        )
    return encoder


def warn_if_unfit(encoder: Encoder, multilingual: bool) -> None:
    if multilingual and not encoder.multilingual:
        warn(
            f"Many texts aren't English, and the encoder {encoder.identity.name} knows one "
            "language only. If it isn't theirs, fit with --encoder multilingual."
        )


def _precisions(resources: Resources) -> list[str]:
    if resources.device == "cpu":
        return ["int8", "float32", "rounded", "torch"]
    check_gpu()
    return ["float32", "torch"]


def _pretrained(
    files: ModelFiles, resources: Resources, saved: EncoderIdentity | None = None
) -> Encoder:
    """A saved model keeps its prompts, length and width, whatever the files say by now."""
    limit, width = read_token_limit(files.folder), read_width(files.folder)
    if saved is None:
        prompts = read_prompts(files.name, files.folder)
    else:
        prompts, limit = (saved.query_prompt, saved.passage_prompt), saved.max_tokens or limit
        width = width if saved == OWN_ENCODER or "cut to" in (saved.pooling or "") else None
    pooling = files.pooling.description + (f", cut to {width}" if width else "")
    identity = EncoderIdentity(*files[:3], *prompts, limit, pooling)
    key = repr((*identity, files.fingerprint, resources.device))
    vocabulary = files.settings("config.json").get("vocab_size", 0)
    model = Transformer(files, resources.device, thread_count(resources.n_jobs), limit, width)
    cache = VectorCache(key) if resources.cache else MemoryCache()
    return Encoder(identity, model, vocabulary >= _MULTILINGUAL_VOCABULARY, cache)


def _own(setting: Any) -> Encoder:
    compute = getattr(setting, "encode", setting)
    if not callable(compute):
        raise InputError(
            "encoder must be 'auto', 'none', a model's name, a folder, a function from texts to "
            f"vectors, or an object with an encode method, not this {type(setting).__name__}."
        )
    return Encoder(OWN_ENCODER, compute, multilingual=True)


def _describe(identity: EncoderIdentity) -> str:
    pooling = f", pooling by {identity.pooling}" if identity.pooling else ""
    return f"{identity.name} (revision {identity.revision[:8]}, {identity.precision}{pooling})"
