"""How a model's authors meant it to read a text: with which prompts, and up to what length."""

import json
import re
from pathlib import Path
from typing import Any

from gistmap.errors import InputError
from gistmap.feedback import inform

SETTINGS_FILES = (
    "tokenizer.json",
    "config.json",
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "tokenizer_config.json",
)
_USUAL_LIMIT = 256
# Attention's memory grows with the square of a window: at this length, 200 MB for 12 heads.
_LONGEST_WINDOW = 2048
# These models state their prompts in their README only.
_UNDECLARED_PROMPTS = {
    r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?": ("query: ", "passage: "),
    r"bge-(small|base|large)-en(-v1\.5)?": (
        "Represent this sentence for searching relevant passages: ",
        "",
    ),
}


def read_settings(path: Path) -> Any:
    """A JSON file's content. An absent file is empty."""
    try:
        return json.loads(path.read_text(encoding="utf-8-sig")) if path.is_file() else {}
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}). Delete it and fetch it again.") from None


def read_prompts(name: str, folder: Path) -> tuple[str, str]:
    """What goes before a query, and before a passage."""
    settings = read_settings(folder / "config_sentence_transformers.json")
    prompts = settings.get("prompts") or {}
    for pattern, (query, passage) in _UNDECLARED_PROMPTS.items():
        if not prompts and re.fullmatch(pattern, Path(name).name):
            inform(f"Using the prompts that {name} was trained with, such as {query!r}.")
            return query, passage

    def first(*names: str) -> str:
        # sentence-transformers saves "query" and "document" as empty where a model has neither.
        given = (prompts.get(each) for each in (*names, settings.get("default_prompt_name")))
        return next(filter(None, given), "")

    return first("query"), first("document", "passage", "corpus")


def read_token_limit(folder: Path) -> int:
    """The most tokens that one window may hold."""
    config = read_settings(folder / "config.json")
    stated = read_settings(folder / "tokenizer_config.json").get("model_max_length")
    # The default model's export states its design's limit, not the one that its authors set.
    if config.get("_name_or_path") == "sentence-transformers/all-MiniLM-L6-v2":
        stated = min(stated or _USUAL_LIMIT, _USUAL_LIMIT)
    # MPNet, RoBERTa and their relatives number their positions from 2.
    unused = 0 if config.get("model_type") in ("bert", "distilbert") else 2
    positions = config.get("max_position_embeddings", 512 + unused) - unused
    return int(min(_trained_limit(folder) or stated or _USUAL_LIMIT, positions, _LONGEST_WINDOW))


def format_1_token_limit(folder: Path) -> int:
    """The limit of a model that was saved without one."""
    positions = read_settings(folder / "config.json").get("max_position_embeddings", 512)
    return int(min(_trained_limit(folder) or _USUAL_LIMIT, positions - 2))


def _trained_limit(folder: Path) -> int | None:
    return read_settings(folder / "sentence_bert_config.json").get("max_seq_length")
