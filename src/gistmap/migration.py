"""What earlier releases saved: models and indexes of formats 1 and 2, and output folders.

A model knows the texts that people moved or coded by their clean form, and the moved ones by its
hash alone. So those texts are still cleaned as they were then, and all others as they are today.
An output folder becomes a project when it is continued.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gistmap.feedback import InputError, inform
from gistmap.io import FORMATS, TableFile, read_table, table_names
from gistmap.io.store import PackedStrings, Saved, pack_strings, saved_kind
from gistmap.io.tables.columns import choose_id_column, choose_text_columns
from gistmap.io.tables.table import LIST_SEPARATOR
from gistmap.io.tables.texts import TextFile
from gistmap.options import Options, Settings
from gistmap.retrieval.corpus import Corpus
from gistmap.rows import Rows
from gistmap.text import boilerplate
from gistmap.text.boilerplate import COURTESY, FAREWELL, POSTSCRIPT, is_prose, or_whole
from gistmap.text.markup import without_markup
from gistmap.text.masking import Masker
from gistmap.text.nonanswers import FILLERS
from gistmap.text.splitting import sentences
from gistmap.text.template import Template, key_of
from gistmap.topics.coding.coder import USUAL_CALIBRATION
from gistmap.topics.naming.grammar import Kind
from gistmap.topics.state import text_hash

_MARKUP = re.compile(r"</\w|<(?:br|p)\b|<\w+ [\w-]+=", re.IGNORECASE)
_TAG = re.compile(
    r"<style\b[^<]*</style>|<!(?:--|doctype)[^<>]*>"
    r"|</?(?:(p|br|hr|div|li|tr|td|th|h\d|pre|blockquote|title)|a|b|i|u|em|strong|span|font|code"
    r"|ul|ol|table|thead|tbody|img|html|head|meta|body|o:p)(?:\s[^<>]{0,500})?/?>",
    re.IGNORECASE,
)
_SIGN_OFF = re.compile(
    rf"[\n.!?](?:(?<=\n)| ) *(?i:(?:{FAREWELL}){COURTESY})"
    r"(?:[,.!]*+ *+(?:\n|$)|[,.!]++ (?:[A-Z][\w.'-]*+ ?){1,4}(?:[\n,|]|$))"
)
_LONGEST_SIGNATURE = 2000
_COLUMNS = ("title", "texts", "passage", "examples")


def migrated(saved: Saved, settings: Settings) -> Saved:
    saved = with_reading(saved)
    if saved.kind in ("Matcher", "CGNet"):
        return _index(saved, settings)
    return _topic_model(saved)


def _topic_model(saved: Saved) -> Saved:
    data, arrays = {"outdated": False, "lessons": [], "shared": [], **saved.data}, {**saved.arrays}

    def lists(name: str) -> list[list[int]]:
        values = np.split(arrays[f"{name}.values"], arrays[f"{name}.counts"].cumsum())
        return [each.tolist() for each in values[:-1]]

    # Format 1 told only words from n-grams, whose kind was 0. They count as noun phrases.
    kinds = arrays["wording.kinds" if "wording.kinds" in arrays else "wording.is_word"]
    arrays["wording.kinds"] = np.where(kinds, kinds, Kind.NOUN_PHRASE).astype(np.int8)
    arrays = {"fitted": np.zeros(0, np.int64), "optimism": np.zeros(0, np.float32), **arrays}
    if "shared.rows" in arrays:
        data["shared"] = list(zip(lists("shared"), arrays["shared.rows"].tolist(), strict=True))
    if "lessons.rows" in arrays:
        # Format 2 knew a coded row by its position, and took any but a review's for a random one.
        # It kept held-out codes, but no probabilities.
        texts, rows = PackedStrings("lessons.texts", arrays), arrays["lessons.rows"].tolist()
        guesses = ([guess, [], []] if guess else None for guess in lists("lessons.held_out"))
        columns = texts, rows, lists("lessons.codes"), arrays["lessons.reviewed"].tolist(), guesses
        data["lessons"] = [
            [text, str(row + 1), codes, reviewed, not reviewed, True, guess]
            for text, row, codes, reviewed, guess in zip(*columns, strict=True)
        ]
    if "coder" in data["scorer"]:
        data["scorer"] = data["scorer"] | {"coder": {"language": data["reading"]["language"]}}
        # The main codes stay as they were. The last column is for "no code".
        arrays["ridge.coefficients"] = np.pad(arrays["ridge.coefficients"], ((0, 0), (0, 1)))
        arrays |= {"coder.codes": arrays["codes"], "coder.calibration": USUAL_CALIBRATION}
    return saved._replace(data=data, arrays=arrays)


def _index(saved: Saved, settings: Settings) -> Saved:
    """CGNet keeps what it learned. The default index is built again from the text that it holds."""
    arrays = {name.replace("shelf.", "corpus."): each for name, each in saved.arrays.items()}
    firsts = arrays["corpus.firsts"]
    arrays |= pack_strings("corpus.urls", [""] * (len(firsts) - 1))
    arrays["corpus.is_placeholder"] = np.zeros(firsts[-1], bool)
    if saved.kind == "CGNet":
        return saved._replace(arrays=arrays)
    from gistmap.retrieval.default import index_corpus, saved_encoder

    inform(
        "An earlier release saved this index, so it is being built again from its text. "
        "To keep that, save it again: gistmap index OLD --out NEW."
    )
    data, encoder = saved.data, saved_encoder(saved, settings)
    language, seed = data["language"], data["random_state"]
    fresh = index_corpus(Corpus(arrays), language, encoder, seed, settings.threads).pack()
    return fresh._replace(data=fresh.data | data)


def with_reading(saved: Saved) -> Saved:
    data, place = dict(saved.data), "reading" if "reading" in saved.data else "cleaner"
    # An index of format 1 learned nothing about texts.
    cleaner = data.get(place, {"keep_non_answers": True, "stock": []})
    if "stock" in cleaner:
        cleaner = _cleaner(cleaner, saved)
        data |= _masked_examples(data) if place == "reading" else {}
    data[place] = cleaner | {"known": cleaner["known"] and KnownTexts(**cleaner["known"])}
    if "scorer" in data:
        data["scorer"] = _with_encoder(data["scorer"])
    return saved._replace(data=_with_encoder(data))


def _with_encoder(data: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no prompts, and didn't record the encoder's length and pooling."""
    unknown = {"prompts": {"query": "", "passage": ""}, "max_tokens": None, "pooling": None}
    return data | {"encoder": unknown | data["encoder"]} if data.get("encoder") else data


def _cleaner(old: dict[str, Any], saved: Saved) -> dict[str, Any]:
    coded = PackedStrings("lessons.texts", saved.arrays) if "lessons.rows" in saved.arrays else []
    hashes = sorted({*saved.data.get("moves", ()), *map(text_hash, coded)})
    template, stock = old.get("template"), old["stock"]
    return {
        **{name: value for name, value in old.items() if name != "stock"},
        "template": template or {"fixed": sorted(set(map(key_of, stock)))},
        "mentions": [],
        # Format 1 took fillers for texts.
        "answers": old.get("answers", sorted(FILLERS)),
        "mask": True,
        "known": {"hashes": hashes, "template": template, "stock": stock} if hashes else None,
    }


def _masked_examples(data: dict[str, Any]) -> dict[str, Any]:
    mask = Masker()
    return {
        "examples": [list(map(mask, each)) for each in data["examples"]],
        "topics": [t | {"examples": list(map(mask, t["examples"]))} for t in data["topics"]],
    }


@dataclass(frozen=True)
class KnownTexts:
    """Format 1 has no `template` and read no rich text. It left out the `stock` sentences."""

    hashes: list[str]
    template: dict[str, list[str]] | None
    stock: list[str]

    def find(self, row: str) -> str | None:
        text = without_markup(row) if self.template else row
        if _MARKUP.search(text):
            text = _TAG.sub(lambda tag: "\n" if tag[1] else "", text)
        text = _body(boilerplate.plain_text(text))
        if self.stock:
            found = (text[start:end] for start, end in sentences(text))
            text = or_whole("\n".join(each for each in found if each not in self.stock), text)
        if (written := self._template.strip(text)) != text:
            text = _body(written)
        return text if text_hash(text) in self._hashes else None

    def pack(self) -> dict[str, Any]:
        return asdict(self)

    @cached_property
    def _hashes(self) -> set[str]:
        return set(self.hashes)

    @cached_property
    def _template(self) -> Template:
        return Template.unpack(self.template or {})


def _body(text: str) -> str:
    return boilerplate.message_body(text, _without_sign_off)


def _without_sign_off(text: str) -> str:
    """Any short lines after a farewell were taken for a signature."""
    for found in _SIGN_OFF.finditer(text):
        if len(text) - found.end() < _LONGEST_SIGNATURE:
            after = "\n" + text[found.end() :]
            if not any(map(is_prose, POSTSCRIPT.sub("", after).splitlines())):
                kept = text[: found.start() + 1].rstrip() + "".join(POSTSCRIPT.findall(after))
                return or_whole(kept, text)
    return text


def earlier_request(folder: Path, options: Mapping[str, Any]) -> tuple[Rows, Options]:
    """The rows of a folder's table of texts, and the options that its report shows were used."""
    files = (folder / table_names(["texts"], each)[0] for each in FORMATS)
    file = next((each for each in files if each.is_file()), None)
    if file is None or saved_kind(folder / "model") is None:
        raise InputError(
            f"{folder} is no project. Give the folder that `topics` or `gaps` wrote. For a saved "
            "model alone, name the folder to write with --out."
        )
    table = read_table(file, sheet="texts" if file.suffix == ".xlsx" else None)
    names = table.frame.columns
    if "coverage" in names[names.index("topic") :]:
        raise InputError(
            f"{folder} is from a release that kept no documents. Run `gaps` into it once more: it "
            "then becomes a project, and keeps its topics and gaps."
        )
    table = replace(table, frame=table.frame[:, : names.index("topic")])
    flags = _flags(folder / "report.html")
    id_column = choose_id_column(table, flags.get("id", [None])[0])
    columns = [each for name in flags.get("column", ()) for each in table.find(name)]
    columns = columns or choose_text_columns(table, id_column, False)
    texts = TextFile(**vars(table), text_columns=columns, id_column=id_column)
    single = ("time", "period", "date_order", "score")
    asked: dict[str, Any] = {name: flags[name][0] for name in single if name in flags}
    asked |= {"by": flags.get("by", ()), "tone": "tone" in names[names.index("topic") :]}
    asked |= {"format": file.suffix[1:], "reading": {"column": columns, "id": id_column or "none"}}
    return Rows.of(texts), Options(**asked | dict(options))


def _flags(report: Path) -> dict[str, list[str]]:
    page = report.read_text(encoding="utf-8") if report.is_file() else ""
    data = re.search(r'id="data">(.*?)</script>', page)
    words = [w for w in json.loads(data[1]).get("options", []) if w != "--tone"] if data else []
    flags: dict[str, list[str]] = {}
    for flag, value in zip(words[::2], words[1::2], strict=False):
        flags.setdefault(flag[2:].replace("-", "_"), []).append(value)
    return flags


def memory_of(folder: str | Path) -> dict[str, Any] | None:
    """The open gaps, as `gaps.inbox.Inbox` describes a memory. Their examples stand for tickets."""
    table = _table(folder, "gaps", _COLUMNS)
    if table is None:
        return None
    changes = table.column("change") if table.has("change") else [""] * table.frame.height
    needs, examples = dict[str, Any](), list[str]()
    for row, cells in enumerate(zip(*map(table.column, _COLUMNS), strict=True)):
        title, count, _, quoted = cells
        # Spreadsheets and pandas can turn 3 into 3.0.
        count = count.strip().removesuffix(".0")
        if not count.isdecimal():
            raise InputError(f"{table.where(row)}: `texts` must be a count, not {count!r}.")
        if changes[row] != "closed":
            texts = [each for each in quoted.split(LIST_SEPARATOR) if each.strip()] or [title]
            keys = [-1 - len(examples) - at for at in range(len(texts))]
            listed = {"keys": keys, "title": title, "texts": int(count), "edition": 0}
            needs[str(len(needs) + 1)] = listed | {"missing": [], "replies": []}
            examples += texts
    documents = _table(folder, "documents", ("doc_id",))
    known = {
        "passages": table.column("passage"),
        "documents": documents.column("doc_id") if documents else [],
    }
    return {"needs": needs, "examples": examples, "known": known}


def _table(folder: str | Path, name: str, columns: tuple[str, ...]) -> TableFile | None:
    files = {Path(folder).expanduser() / table_names([name], each)[0] for each in FORMATS}
    for file in filter(Path.is_file, sorted(files)):
        return read_table(file, sheet=name if file.suffix == ".xlsx" else None, columns=columns)
    return None
