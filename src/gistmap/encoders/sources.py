"""Find an encoder's files, in a local folder or on the model hub."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from hashlib import file_digest
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import huggingface_hub as hf

from gistmap.encoders.bert.weights import is_known
from gistmap.encoders.onnx import external_files
from gistmap.encoders.settings import (
    SETTINGS_FILES,
    TOKENISER_FILES,
    USUAL_POOLER,
    Pooling,
    read_settings,
    tokeniser_file,
)
from gistmap.feedback import InputError, inform, missing_extra, warn

ENGLISH = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LARGER = "sentence-transformers/all-mpnet-base-v2"
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
# Each is pinned to the commit that it is tested with, and has only these settings' files there.
_WITH_MODULES = ("tokenizer.json", "config.json", "modules.json", "sentence_bert_config.json")
_WITH_VOCABULARY = ("tokenizer_config.json", "config.json")
PINS = {
    ENGLISH: ("751bff37182d3f1213fa05d7196b954e230abad9", ("tokenizer.json", "config.json")),
    MULTILINGUAL: ("e8f8c211226b894fcb81acc59f3b34ba3efd5f42", _WITH_MODULES),
    LARGER: ("e8c3b32edf5434bc2275fc9bab85f82640a19130", _WITH_MODULES),
    SENTIMENT: ("714eb0fa89d2f80546fda750413ed43d93601a13", _WITH_VOCABULARY),
}
# "rounded" is safetensors rounded to int8 as they load, and "torch" is the same file in float32,
# run through sentence-transformers.
_WEIGHTS = {
    "int8": ["onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx"],
    "float32": ["onnx/model.onnx"],
    "rounded": ["model.safetensors"],
    "torch": ["model.safetensors"],
}

# From a file's name in a model to its path, or to None if the model has no such file.
_Fetch = Callable[[str], Path | None]


class ModelFiles(NamedTuple):
    """A folder's `revision` covers its weights' file, and `fingerprint` the others that count."""

    name: str
    revision: str
    precision: str
    folder: Path
    weights: Path
    fingerprint: str = ""

    @property
    def pooling(self) -> Pooling:
        return Pooling(self.folder)

    def settings(self, file: str) -> Any:
        return read_settings(self.folder / file)


def locate(name: str, precisions: list[str], revision: str | None = None) -> ModelFiles:
    """The model's files in the first of `precisions` to be had. The hub is asked only once."""
    if Path(name).is_dir():
        return _in_folder(Path(name), precisions)
    hub = HubRepository(name)
    pinned, pinned_files = PINS.get(name, ("main", ()))
    # A mirror of the hub may serve only the main branch.
    for wanted in [revision] if revision else dict.fromkeys([pinned, "main"]):
        try:
            snapshot = hub.snapshot(wanted)
            files = pinned_files if snapshot.name == pinned else (*SETTINGS_FILES, USUAL_POOLER)
            _fetch_settings(hub, snapshot, files, is_saved=revision is not None)
            found = _choose_weights(name, snapshot, partial(hub.fetch, snapshot), precisions)
        except FetchError as error:
            failure = error
            continue
        if hub.downloaded:
            inform(f"Fetched the encoder {name}. Later runs need no network.")
        if name in PINS and not revision and snapshot.name != pinned:
            inform(f"Using {name} at revision {snapshot.name[:8]}, for want of {pinned[:8]}.")
        return ModelFiles(name, snapshot.name, found[0], snapshot, found[1])
    wanted = f"{name} at revision {revision}" if revision else name
    raise InputError(
        f"Couldn't fetch the encoder {wanted}: {failure}. Other ways out:\n"
        "- download the model elsewhere, and pass its folder as --encoder\n"
        "- fit with --encoder none, which needs no model but knows no synonyms or translations"
    )


def _fetch_settings(
    hub: "HubRepository", snapshot: Path, files: Iterable[str], *, is_saved: bool
) -> None:
    """See that each is there or known to be absent: a missing one changes vectors in silence."""
    for file in files:
        if file == USUAL_POOLER and Pooling(snapshot).is_declared:
            continue
        try:
            hub.fetch(snapshot, file)
        except FetchError as failure:
            # A saved model brings its own prompts and length, and its pooling is compared.
            if not is_saved or file == "config.json":
                raise
            if file == "modules.json":
                warn(f"Going on without knowing whether {hub.name} has a {file}: {failure}.")
    for file in _inside(hub.name, Pooling(snapshot).files):
        if not hub.fetch(snapshot, file) and file.endswith(".safetensors"):
            hub.fetch(snapshot, file.replace("model.safetensors", "pytorch_model.bin"))


def _in_folder(folder: Path, precisions: list[str]) -> ModelFiles:
    def fetch(file: str) -> Path | None:
        return next(filter(Path.is_file, [folder / file, folder / Path(file).name]), None)

    if not tokeniser_file(folder).is_file():
        raise InputError(f"The encoder folder {folder} lacks tokenizer.json. Copy the whole model.")
    precision, weights, *parts = _choose_weights(str(folder), folder, fetch, precisions)
    others = [*parts, *map(fetch, [tokeniser_file(folder).name, *SETTINGS_FILES])]
    fingerprint = " ".join(_digest(path) for path in others if path)
    name = str(folder.resolve())
    return ModelFiles(name, _digest(weights), precision, folder, weights, fingerprint)


def _choose_weights(
    name: str, folder: Path, fetch: _Fetch, precisions: list[str]
) -> tuple[str, Path, *tuple[Path, ...]]:
    """The first precision that is there and can run, its file, and the files that it refers to."""
    pooling, config = Pooling(folder), read_settings(folder / "config.json")
    for file in pooling.files:
        if file.endswith("config.json") and not (folder / file).is_file():
            if "Pooling" not in file:
                raise InputError(f"The encoder {name} lacks {file}. Copy the whole model.")
            warn(f"The encoder {name} lacks {file}, so it takes the mean. Copy the whole model.")
    obstacle = None if pooling.is_plain else f"its pooling ({pooling.description})"
    runs = dict.fromkeys(_WEIGHTS, not obstacle)
    runs["rounded"] &= is_known(config) and "rounded" in precisions
    runs["torch"] = find_spec("sentence_transformers") is not None
    failure = None
    for precision in filter(runs.__getitem__, precisions):
        for file in _WEIGHTS[precision]:
            try:
                weights = fetch(file)
                if weights:
                    parts = _external_data(name, folder, weights, fetch)
                    return precision, weights, *parts
            except FetchError as error:
                failure = error
    if failure:
        raise failure
    wants_torch = obstacle or not runs["rounded"] or (folder / "model.safetensors").is_file()
    if wants_torch and not runs["torch"] and (obstacle or config):
        design = f"its design ({config.get('model_type')}), with no ONNX export,"
        raise missing_extra("torch", f"The encoder {name} can't run as it is: {obstacle or design}")
    names = {file: None for precision in precisions for file in _WEIGHTS[precision]}
    raise InputError(
        f"The encoder {name} has no weights that can run here. It needs config.json, and one of "
        f"{', '.join(names)}."
    )


def _external_data(name: str, folder: Path, weights: Path, fetch: _Fetch) -> list[Path]:
    """A large export keeps its tensors in files beside it."""
    if weights.suffix != ".onnx" or (name in PINS and PINS[name][0] == folder.name):
        return []
    paths = [weights.parent / file for file in _inside(name, external_files(weights))]
    for path in paths:
        if fetch(path.relative_to(folder).as_posix()) != path:
            raise InputError(f"The encoder {name} lacks {path.name}, which holds its weights.")
    return paths


def _inside(name: str, files: Iterable[str]) -> Iterator[str]:
    for file in files:
        if Path(file).anchor or ".." in Path(file).parts:
            raise InputError(f"The encoder {name} refers to {file}, outside its own folder.")
        yield file


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()[:40]


class FetchError(Exception):
    """A file is neither at hand nor known to be absent. The message is the cause."""


class HubRepository:
    """Fetches into the hub's cache, which other programs share. A snapshot is a commit's folder."""

    def __init__(self, name: str) -> None:
        if not re.fullmatch(r"(?a)(\w[\w.-]*/)?\w[\w.-]*", name):
            raise InputError(
                f"The encoder {name!r} is neither a folder nor a model's name on the hub "
                "(such as Xenova/all-MiniLM-L6-v2)."
            )
        self.name = name
        self.downloaded = False
        # Once set, nothing more is asked, since each try may wait for a time-out.
        self._outage: FetchError | None = None

    def snapshot(self, revision: str) -> Path:
        """The snapshot of a branch or a commit, with its tokeniser."""
        for file in TOKENISER_FILES:
            cached = hf.try_to_load_from_cache(self.name, file, revision=revision)
            if isinstance(cached, str):
                return Path(cached).parent
        for file in TOKENISER_FILES:
            if found := self._download(file, revision):
                return found.parent
        raise FetchError("the hub has no such model or revision, or it lacks tokenizer.json")

    def fetch(self, snapshot: Path, file: str) -> Path | None:
        """The file, or None if the commit has none of that name."""
        if (snapshot / file).is_file():
            return snapshot / file
        # The hub's client records an absence, but not from a mirror's bare 404. A mirror may lack
        # what the hub has, so our record of that is kept where other programs don't look.
        known, absence = (
            snapshot.parents[1] / record / snapshot.name / file
            for record in (".no_exist", ".gistmap_absent")
        )
        if known.is_file() or absence.is_file():
            return None
        found = self._download(file, snapshot.name)
        if found is None and not known.is_file():
            # A bare 404 may also mean that the mirror lacks the whole commit.
            if not self._serves(snapshot):
                raise FetchError(f"the hub doesn't serve {file} at revision {snapshot.name}")
            with suppress(OSError):
                absence.parent.mkdir(parents=True, exist_ok=True)
                absence.touch()
        return found

    def _download(self, file: str, revision: str) -> Path | None:
        with self._asking():
            path = Path(hf.hf_hub_download(self.name, file, revision=revision))
            self.downloaded = True
            return path
        return None

    def _serves(self, snapshot: Path) -> bool:
        with self._asking():
            file = tokeniser_file(snapshot).name
            hf.get_hf_file_metadata(hf.hf_hub_url(self.name, file, revision=snapshot.name))
            return True
        return False

    @contextmanager
    def _asking(self) -> Iterator[None]:
        """Swallow a 404, and turn any other failure into a FetchError."""
        if self._outage:
            raise self._outage
        logger = logging.getLogger("huggingface_hub")
        level = logger.level
        logger.setLevel(logging.ERROR)
        try:
            yield
        except Exception as error:
            # Refusals, time-outs and offline mode share no base class, and the client wraps some.
            answers = (getattr(each, "response", None) for each in (error, error.__cause__))
            status = next((each.status_code for each in answers if each is not None), None)
            if status == 404:
                return
            failure = FetchError(_cause(error, status))
            if status not in (401, 403):
                self._outage = failure
            raise failure from None
        finally:
            logger.setLevel(level)


def _cause(error: Exception, status: int | None) -> str:
    from huggingface_hub import constants, errors

    if isinstance(error, errors.GatedRepoError):
        return "it is gated: accept its terms on the hub, and set HF_TOKEN to your access token"
    if status == 401:
        return "the hub has no such model, or it is private and HF_TOKEN gives no access to it"
    if status:
        return f"{constants.ENDPOINT} answered with the HTTP status {status}"
    if constants.HF_HUB_OFFLINE:
        return "it isn't all cached, and HF_HUB_OFFLINE is set"
    if isinstance(error, errors.LocalEntryNotFoundError):
        return f"{constants.ENDPOINT} couldn't be reached ({error.__cause__})"
    if isinstance(error, OSError):
        return f"it couldn't be saved ({error}): set HF_HOME to a folder that you can write to"
    return str(error)
