import numpy as np
import pytest

from gistmap.encoders import Encoder, Resources, choose_encoder
from gistmap.encoders.settings import read_token_limit
from gistmap.encoders.sources import ENGLISH, locate
from gistmap.encoders.transformer import Transformer
from gistmap.numerics import unit_rows


def encoder(cache=False, threads=1):
    return choose_encoder("auto", False, Resources(threads, cache))


def of_text(tokens, number):
    part = slice(*tokens.starts[number : number + 2])
    return [field[part] for field in tokens[1:]]


def same(one, other):
    return all(np.array_equal(*pair) for pair in zip(one, other, strict=True))


def test_spans_cover_the_words_of_each_text_however_long(texts):
    given = ["Héllo 😀 unbikeable wörld", "", " ".join(texts[:60]), "?", "", texts[0], "?"]
    vectors, tokens = encoder().encode_tokens(given)
    assert np.array_equal(vectors, encoder().encode(given))
    assert [field.dtype for field in tokens[1:]] == ["int32", "int8", "float32"]
    assert np.diff(tokens.starts)[2] > 512
    for number, text in enumerate(given):
        spans = of_text(tokens, number)[0]
        assert "".join(text[start:end] for start, end in spans) == "".join(text.split())


def test_states_do_not_depend_on_the_batch(texts):
    together = encoder(threads=2).encode_tokens(texts[:40])[1]
    assert same(of_text(together, 7), of_text(encoder().encode_tokens([texts[7]])[1], 0))


@pytest.mark.parametrize("cache", [True, False])
def test_one_pass_serves_later_calls(cache, monkeypatch):
    def digest(texts, tokens):
        return [of_text(tokens, number)[2].tobytes() for number in range(len(texts))]

    used, given = encoder(cache), ["A tandem for two", "Gloves", "A tandem for two"]
    vectors, digests = used.encode_digests(given, "texts", "states", digest)
    assert digests == digest(given, used.encode_tokens(given)[1])
    monkeypatch.delattr(Transformer, "_run")
    assert np.array_equal(vectors, used.encode(given))
    assert digests == used.encode_digests(given, "texts", "states", digest)[1]


def test_an_own_encoder_has_none():
    assert encoder().has_tokens
    assert not choose_encoder(np.ones, False, Resources()).has_tokens


@pytest.mark.parametrize("precision", ["int8", "float32", "rounded", "torch"])
def test_every_runtime_gives_the_states_of_sentence_transformers(need, texts, precision):
    need("sentence_transformers")
    from sentence_transformers import SentenceTransformer

    name = "sentence-transformers/all-MiniLM-L6-v2"
    files = locate(ENGLISH if precision in ("int8", "float32") else name, [precision])
    ours = Encoder(
        encoder().identity,
        Transformer(files, "cpu", 1, read_token_limit(files.folder)),
        multilingual=False,
    )
    tokens = ours.encode_tokens(texts[:5])[1]
    found = SentenceTransformer(name).encode(texts[:5], output_value="token_embeddings")
    exact = np.vstack([states[1:-1] for states in found])
    states = tokens.states * tokens.scales[:, None]
    assert (unit_rows(states) * unit_rows(exact)).sum(axis=1).min() > 0.95
    assert np.linalg.norm(states) == pytest.approx(np.linalg.norm(exact), rel=0.02)


def test_tokenising_by_words_changes_no_vector(texts):
    odd = ["", "  a  b ", "[SEP] a[MASK]b", "é \u0301x 你好 İ ΟΔΟΣ Σ", "a\x1cb\x85c\td", "x" * 200]
    given = [*texts[:20], *odd, "a long text, " * 200]
    assert (encoder().encode(given) == encoder().encode_tokens(given)[0]).all()
