"""Load a model's tokeniser."""

from pathlib import Path
from typing import Any

from gistmap.encoders.settings import read_settings
from gistmap.errors import InputError

# Older BERTs have only their list of word pieces.
TOKENISER_FILES = ("tokenizer.json", "vocab.txt")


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
