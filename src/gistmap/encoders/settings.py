"""How a model's authors meant it to read a text: its tokeniser, prompts, length and width."""

import json
import re
from pathlib import Path
from typing import Any

from gistmap.errors import InputError
from gistmap.feedback import inform

# Older BERTs have only their list of word pieces.
TOKENISER_FILES = ("tokenizer.json", "vocab.txt")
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
    trained = read_settings(folder / "sentence_bert_config.json").get("max_seq_length")
    return int(min(trained or stated or _USUAL_LIMIT, positions, _LONGEST_WINDOW))


def read_width(folder: Path) -> int | None:
    """How many of a vector's first numbers are kept, if not all."""
    return read_settings(folder / "config_sentence_transformers.json").get("truncate_dim")


def tokeniser_file(folder: Path) -> Path:
    whole, vocabulary = (folder / file for file in TOKENISER_FILES)
    return whole if whole.is_file() else vocabulary


def load_tokeniser(folder: Path) -> Any:
    """One that neither pads nor truncates, whatever its file says."""
    from tokenizers import Tokenizer, normalizers

    path = tokeniser_file(folder)
    try:
        tokeniser = Tokenizer.from_file(str(path)) if path.suffix == ".json" else _word_piece(path)
    except InputError:
        raise
    except Exception as error:
        # The library raises Exception itself.
        raise InputError(f"{path} is damaged ({error}). Delete it and fetch it again.") from None
    tokeniser.no_padding()
    tokeniser.no_truncation()
    normalizer = tokeniser.normalizer
    lower = read_settings(folder / "sentence_bert_config.json").get("do_lower_case")
    if lower and not (normalizer and normalizer.normalize_str("A").strip(" ▁") == "a"):
        steps = [normalizers.Lowercase(), *filter(None, [normalizer])]
        tokeniser.normalizer = normalizers.Sequence(steps)
    return tokeniser


def _word_piece(vocabulary: Path) -> Any:
    from tokenizers.implementations.bert_wordpiece import BertWordPieceTokenizer

    settings = read_settings(vocabulary.with_name("tokenizer_config.json"))
    design = read_settings(vocabulary.with_name("config.json")).get("model_type")
    kind = settings.get("tokenizer_class", "BertTokenizer").removesuffix("Fast")
    if design not in ("bert", "distilbert") or kind not in ("BertTokenizer", "DistilBertTokenizer"):
        raise InputError(
            f"The encoder in {vocabulary.parent} lacks tokenizer.json. Load it with transformers "
            "and save it again, which writes that file."
        )
    return BertWordPieceTokenizer(
        str(vocabulary),
        lowercase=settings.get("do_lower_case", True),
        strip_accents=settings.get("strip_accents"),
        handle_chinese_chars=settings.get("tokenize_chinese_chars", True),
    )
