"""The encoders that gistmap chooses by itself, at the revisions that it is tested with."""

from typing import NamedTuple

ENGLISH = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LARGER = "sentence-transformers/all-mpnet-base-v2"


class Pin(NamedTuple):
    """A commit on the hub, and all the settings files in it that bear on a vector."""

    commit: str
    settings: tuple[str, ...]


_WITH_MODULES = ("config.json", "modules.json", "sentence_bert_config.json")
PINS = {
    ENGLISH: Pin("751bff37182d3f1213fa05d7196b954e230abad9", ("config.json",)),
    MULTILINGUAL: Pin("e8f8c211226b894fcb81acc59f3b34ba3efd5f42", _WITH_MODULES),
    LARGER: Pin("e8c3b32edf5434bc2275fc9bab85f82640a19130", _WITH_MODULES),
}
