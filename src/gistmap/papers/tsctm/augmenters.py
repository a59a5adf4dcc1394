"""The paper's two augmenters, which replace 30% of a text's words: by WordNet, or by context."""

import os
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources.abc import Traversable
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np

from gistmap.feedback import InputError, check_choice, check_count, missing_extra, stage
from gistmap.numerics import Floats, Ints, blocks, map_threads, thread_count
from gistmap.text.inputs import Texts, as_texts
from gistmap.text.words import Token, tokens

_MOST_CHANGES = 10
_DETERMINERS = {"a", "an", "the", "this", "that", "these", "those", "each", "all", "some", "no"}
_FOLDERS = [
    "/usr/share/wordnet",
    "/usr/local/WordNet-3.0/dict",
    "~/nltk_data/corpora/wordnet",
    "~/nltk_data/corpora/wordnet.zip",
    "~/AppData/Roaming/nltk_data/corpora/wordnet.zip",
]
# WordNet's rules for finding a base form: an ending, and what replaces it.
_ENDINGS = {
    "noun": "s: ses:s xes:x zes:z ches:ch shes:sh men:man ies:y",
    "verb": "s: ies:y es:e es: ed:e ed: ing:e ing:",
    "adj": "er: est: er:e est:e",
    "adv": "",
}
_CANDIDATES = 100
_FINALISTS = 10
_WINDOW = 126
_BATCH_TOKENS = 1024


class Masking:
    """A text with some words chosen. Its draws depend on nothing but the text and the seed."""

    def __init__(self, text: str, seed: str, *, determiners: bool = True) -> None:
        self.text = text
        self.random = Random(f"{seed} {text}")
        found = tokens(text)
        free = [each for each in found if determiners or each.word.lower() not in _DETERMINERS]
        count = min(-(-3 * len(found) // 10), _MOST_CHANGES, len(free))
        self.chosen: list[Token] = sorted(self.random.sample(free, count), key=lambda t: t.start)

    def gaps(self) -> list[str]:
        """The text before, between and after the chosen words."""
        starts = [0, *(token.end for token in self.chosen)]
        ends = [*(token.start for token in self.chosen), len(self.text)]
        return [self.text[start:end] for start, end in zip(starts, ends, strict=True)]

    def filled(self, replacements: Iterable[str]) -> str:
        pairs = zip(self.gaps(), [*replacements, ""], strict=True)
        return "".join(gap + replacement for gap, replacement in pairs)


def wordnet_views(
    texts: Texts, *, folder: str | Path | None = None, random_state: int = 0
) -> list[str]:
    """Each English text, with 30% of its words (10 at most) swapped for WordNet's synonyms.

    A chosen word that has no synonym stays. `folder` holds WordNet 3's `data.noun` and the rest.
    By default it is $WNSEARCHDIR, or else where Debian, WordNet's installer or NLTK put them.
    """
    seed = f"wordnet {check_count('random_state', random_state, 0)}"
    rows, source = as_texts(texts), _locate(folder)
    classes = [_WordClass(source, name) for name in _ENDINGS]

    @cache
    def synonyms(word: str) -> list[str]:
        # Repeats stay, so a synonym in several senses is drawn more often.
        return [found for each in classes for found in each.lemmas(word) if found.lower() != word]

    def view(text: str) -> str:
        masking = Masking(text, seed, determiners=False)
        pools = [synonyms(word.lower()) or [word] for word, _, _ in masking.chosen]
        return masking.filled(map(masking.random.choice, pools))

    return list(map(view, rows))


class _WordClass:
    """The nouns, verbs, adjectives or adverbs."""

    def __init__(self, source: Traversable, name: str) -> None:
        self._source = source
        self._endings = [rule.split(":") for rule in _ENDINGS[name].split()]
        self._senses = self._table(f"index.{name}")
        self._synsets = self._table(f"data.{name}")
        self._irregular = self._table(f"{name}.exc")

    def lemmas(self, word: str) -> list[str]:
        """Every lemma of every sense of the word's base forms."""
        regular = [
            word.removesuffix(end) + base for end, base in self._endings if word.endswith(end)
        ]
        bases = self._irregular.get(word, "").split() or regular
        found = []
        try:
            for base in filter(self._senses.__contains__, dict.fromkeys([word, *bases])):
                entry = self._senses[base].split()
                for offset in entry[-int(entry[1]) :]:
                    _, _, size, *rest = self._synsets[offset].split()
                    found += rest[: 2 * int(size, 16) : 2]
        except (KeyError, IndexError, ValueError):
            raise _unusable(f"WordNet in {self._source} is damaged at {word!r}.") from None
        return [lemma.partition("(")[0].replace("_", " ").replace("-", " ") for lemma in found]

    def _table(self, file: str) -> dict[str, str]:
        """Each line by its first field. The licence's lines start with a space."""
        try:
            lines = (self._source / file).read_text(encoding="latin-1").splitlines()
        except OSError:
            raise _unusable(f"{self._source} has no readable {file}.") from None
        return {key: rest for key, _, rest in (line.partition(" ") for line in lines) if key}


def _locate(folder: str | Path | None) -> Traversable:
    given = folder or os.environ.get("WNSEARCHDIR")
    paths = [Path(each).expanduser() for each in ([given] if given else _FOLDERS)]
    for path in paths:
        if path.is_dir():
            return path
        if zipfile.is_zipfile(path):
            return zipfile.Path(path, "wordnet/")
    raise _unusable(f"WordNet wasn't found{f' at {given}' if given else ''}.")


def _unusable(cause: str) -> InputError:
    return InputError(
        f"{cause} Install it with `apt install wordnet-base`, or with `pip install nltk` and "
        "`python -m nltk.downloader wordnet`. If it is elsewhere, set WNSEARCHDIR to the folder "
        "that holds data.noun."
    )


class _Guess(NamedTuple):
    """The likeliest tokens for one mask."""

    logits: Floats
    tokens: Ints


def contextual_views(
    texts: Texts,
    *,
    action: str = "substitute",
    model: str = "distilbert/distilbert-base-uncased",
    random_state: int = 0,
    n_jobs: int | None = None,
) -> list[str]:
    """Each text, with 30% of its words (10 at most) replaced by words that fit the context.

    With `action="insert"`, the new words go before the chosen ones. `model` is a masked language
    model's folder or name on the hub. This needs the `torch` extra.
    """
    check_choice("action", action, ["substitute", "insert"])
    seed = f"{action} {check_count('random_state', random_state, 0)}"
    threads, rows, insert = thread_count(n_jobs), as_texts(texts), action == "insert"
    filler = _Filler(str(model))
    maskings = [Masking(text, seed) for text in sorted(set(rows))]
    guesses = filler.guesses(
        [filler.masked(masking, insert=insert) for masking in maskings], threads
    )
    views = {}
    for masking, found in zip(maskings, guesses, strict=True):
        replacements = []
        for (word, _, _), guess in zip(masking.chosen, found, strict=True):
            new = filler.draw(guess, masking, avoid="" if insert else word.lower())
            replacements.append(f"{new} {word}".lstrip() if insert else new or word)
        views[masking.text] = masking.filled(replacements)
    return [views[row] for row in rows]


class _Filler:
    """Fills all of a text's masks in one pass, where nlpaug makes a pass for each."""

    def __init__(self, name: str) -> None:
        try:
            import torch
            import transformers
        except ImportError:
            raise missing_extra("torch", "The contextual augmenter") from None
        self._torch = torch
        self._tokenizer, self._model = _load(transformers, name)
        # Scoring the whole vocabulary is a third of the work, and only the masks need it.
        self._scorer = self._model.get_output_embeddings()
        bypass = torch.nn.Identity()
        bypass.bias = None
        self._model.set_output_embeddings(bypass)
        self._word = cache(self._find_word)

    def masked(self, masking: Masking, *, insert: bool) -> list[int]:
        first, *rest = masking.gaps()
        ids = self._ids(first)
        for token, gap in zip(masking.chosen, rest, strict=True):
            ids += [self._tokenizer.mask_token_id, *self._ids(f" {token.word}" * insert + gap)]
        return ids

    def guesses(self, texts: list[list[int]], threads: int) -> list[list[_Guess]]:
        """Each text's guesses, in order. Long texts go in windows, and equal lengths together."""
        opening, closing = self._tokenizer.cls_token_id, self._tokenizer.sep_token_id
        by_length = defaultdict(list)
        for number, ids in enumerate(texts):
            for part in blocks(len(ids), _WINDOW):
                if self._tokenizer.mask_token_id in ids[part]:
                    window = [opening, *ids[part], closing]
                    by_length[len(window)].append((number, window))
        # Longest first, so that a text's last and shorter window follows its full ones.
        batches = [
            windows[part]
            for length, windows in sorted(by_length.items(), reverse=True)
            for part in blocks(len(windows), _BATCH_TOKENS // length)
        ]
        found: list[list[_Guess]] = [[] for _ in texts]
        with self._single_threaded(), stage("Augmenting", len(batches)) as advance:
            for answers in map_threads(self._run, batches, threads):
                for number, guess in answers:
                    found[number].append(guess)
                advance(1)
        return found

    def draw(self, guess: _Guess, masking: Masking, avoid: str) -> str:
        """Sample words without replacement, and pick evenly among the first ten; "" if none."""
        # Sorting by logit plus Gumbel noise is the same as sampling without replacement.
        noise = np.random.default_rng(masking.random.getrandbits(64)).gumbel(size=len(guess.logits))
        drawn = map(self._word, guess.tokens[np.argsort(-guess.logits - noise)].tolist())
        finalists = [word for word in drawn if word and word.lower() != avoid][:_FINALISTS]
        return masking.random.choice(finalists or [""])

    def _run(self, batch: list[tuple[int, list[int]]]) -> list[tuple[int, _Guess]]:
        with self._torch.inference_mode():
            ids = self._torch.tensor([window for _, window in batch])
            masks = ids == self._tokenizer.mask_token_id
            logits = self._scorer(self._model(input_ids=ids).logits[masks])
            best = logits.topk(min(_CANDIDATES, logits.shape[1]))
        owners = [batch[row][0] for row in masks.nonzero()[:, 0].tolist()]
        guesses = map(_Guess, best.values.numpy(), best.indices.int().numpy())
        return list(zip(owners, guesses, strict=True))

    def _ids(self, text: str) -> list[int]:
        # A text may spell out the mask token, which must not become one more mask.
        ids = self._tokenizer.backend_tokenizer.encode(text.rstrip(), add_special_tokens=False).ids
        return [each for each in ids if each != self._tokenizer.mask_token_id]

    def _find_word(self, token: int) -> str:
        """The token as a word, or "" for punctuation, a special token or a word's later piece."""
        pieces = self._tokenizer.decode([*self._ids("a"), token]).split()
        return pieces[1] if len(pieces) == 2 and pieces[1].isalnum() else ""

    @contextmanager
    def _single_threaded(self) -> Iterator[None]:
        """Batches run side by side instead, so that the thread count can't change the rounding."""
        before = self._torch.get_num_threads()
        self._torch.set_num_threads(1)
        try:
            yield
        finally:
            self._torch.set_num_threads(before)


def _load(transformers: Any, name: str) -> tuple[Any, Any]:
    """The tokeniser and the model. The hub is asked only if they aren't on this machine."""
    for local in (True, False):
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, local_files_only=local)
            model, report = transformers.AutoModelForMaskedLM.from_pretrained(
                name, local_files_only=local, use_safetensors=True, output_loading_info=True
            )
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            continue
        if not report["missing_keys"] and tokenizer.mask_token_id is not None:
            tokenizer.backend_tokenizer.no_padding()
            tokenizer.backend_tokenizer.no_truncation()
            return tokenizer, model.eval()
        cause = "It wasn't trained to fill masks."
        break
    raise InputError(
        f"Couldn't load {name} as a masked language model. {cause} Check the name and the "
        "connection to huggingface.co, or use the WordNet augmenter."
    )
