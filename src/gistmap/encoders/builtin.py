"""The encoders that gistmap chooses by itself, at the revisions that it is tested with."""

from typing import NamedTuple

ENGLISH = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LARGER = "sentence-transformers/all-mpnet-base-v2"
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


class Pin(NamedTuple):
    """A commit on the hub, and its tokeniser's and settings' files that bear on a vector."""

    commit: str
    files: tuple[str, ...]


_WITH_MODULES = ("tokenizer.json", "config.json", "modules.json", "sentence_bert_config.json")
PINS = {
    ENGLISH: Pin("751bff37182d3f1213fa05d7196b954e230abad9", ("tokenizer.json", "config.json")),
    MULTILINGUAL: Pin("e8f8c211226b894fcb81acc59f3b34ba3efd5f42", _WITH_MODULES),
    LARGER: Pin("e8c3b32edf5434bc2275fc9bab85f82640a19130", _WITH_MODULES),
    SENTIMENT: Pin(
        "714eb0fa89d2f80546fda750413ed43d93601a13",
        ("vocab.txt", "tokenizer_config.json", "config.json"),
    ),
}
