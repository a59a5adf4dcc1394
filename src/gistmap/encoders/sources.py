"""Find an encoder's files, in a local folder or on the model hub."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from hashlib import file_digest
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from gistmap.encoders.builtin import PINS
from gistmap.encoders.hub import FetchError, HubRepository
from gistmap.encoders.pooling import USUAL_POOLER, Pooling
from gistmap.encoders.settings import SETTINGS_FILES, read_settings, tokeniser_file
from gistmap.errors import InputError, missing_extra
from gistmap.feedback import inform, warn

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
    hub, pin = HubRepository(name), PINS.get(name)
    failures: list[FetchError] = []
    for snapshot in _snapshots(hub, revision, failures):
        try:
            _fetch_settings(hub, snapshot, is_saved=revision is not None)
            found = _choose_weights(name, snapshot, partial(hub.fetch, snapshot), precisions)
        except FetchError as failure:
            failures.append(failure)
            continue
        if hub.downloaded:
            inform(f"Fetched the encoder {name}. Later runs need no network.")
        if pin and not revision and snapshot.name != pin.commit:
            inform(f"Using {name} at revision {snapshot.name[:8]}, for want of {pin.commit[:8]}.")
        return ModelFiles(name, snapshot.name, found[0], snapshot, found[1])
    wanted = f"{name} at revision {revision}" if revision else name
    raise InputError(
        f"Couldn't fetch the encoder {wanted}: {failures[-1]}. Other ways out:\n"
        "- download the model elsewhere, and pass its folder as --encoder\n"
        "- fit with --encoder none, which needs no model but knows no synonyms or translations"
    )


def _snapshots(
    hub: HubRepository, revision: str | None, failures: list[FetchError]
) -> Iterator[Path]:
    """Those worth trying, the best first. A mirror of the hub may serve only the main branch."""
    pinned = [PINS[hub.name].commit] if hub.name in PINS else []
    for each in [revision] if revision else [*pinned, "main"]:
        try:
            yield hub.snapshot(each)
        except FetchError as failure:
            failures.append(failure)
    # Another program may have moved the cache's main branch on, to a snapshot that isn't whole.
    if not revision:
        yield from hub.cached_snapshots()


def _fetch_settings(hub: HubRepository, snapshot: Path, *, is_saved: bool) -> None:
    """See that each is there or known to be absent: a missing one changes vectors in silence."""
    pin = PINS.get(hub.name)
    files = pin.files if pin and pin.commit == snapshot.name else (*SETTINGS_FILES, USUAL_POOLER)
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
    from gistmap.encoders.bert.readers import can_round
    from gistmap.encoders.bert.weights import is_known

    pooling, config = Pooling(folder), read_settings(folder / "config.json")
    _check_modules(name, folder, pooling)
    obstacle = None if pooling.is_plain else f"its pooling ({pooling.description})"
    runs = dict.fromkeys(_WEIGHTS, not obstacle)
    runs["rounded"] &= is_known(config) and "rounded" in precisions
    runs["torch"] = find_spec("sentence_transformers") is not None
    failure = None
    for precision in filter(runs.__getitem__, precisions):
        for file in _WEIGHTS[precision]:
            try:
                weights = fetch(file)
                if weights and (precision != "rounded" or can_round(weights, config)):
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
    from gistmap.encoders.bert.onnx_files import external_files

    if weights.suffix != ".onnx" or (name in PINS and PINS[name].commit == folder.name):
        return []
    paths = [weights.parent / file for file in _inside(name, external_files(weights))]
    for path in paths:
        if fetch(path.relative_to(folder).as_posix()) != path:
            raise InputError(f"The encoder {name} lacks {path.name}, which holds its weights.")
    return paths


def _check_modules(name: str, folder: Path, pooling: Pooling) -> None:
    for file in pooling.files:
        if file.endswith("config.json") and not (folder / file).is_file():
            if "Pooling" not in file:
                raise InputError(f"The encoder {name} lacks {file}. Copy the whole model.")
            warn(f"The encoder {name} lacks {file}, so it takes the mean. Copy the whole model.")


def _inside(name: str, files: Iterable[str]) -> Iterator[str]:
    for file in files:
        if Path(file).anchor or ".." in Path(file).parts:
            raise InputError(f"The encoder {name} refers to {file}, outside its own folder.")
        yield file


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()[:40]
