import json
import os
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from scipy.special import erf

from gistmap import InputError
from gistmap.encoders.bert import kernels
from gistmap.encoders.bert.weights import mpnet_bias
from gistmap.encoders.onnx import as_array, read_graph
from gistmap.encoders.settings import read_token_limit
from gistmap.encoders.sources import ENGLISH, LARGER, MULTILINGUAL, SENTIMENT, locate
from gistmap.encoders.transformer import Transformer, start_runtime
from gistmap.numerics import unit_rows

MODERN = "ibm-granite/granite-embedding-small-english-r2"


def vectors(files, texts, threads=1):
    return unit_rows(Transformer(files, "cpu", threads, read_token_limit(files.folder))(texts))


def runs_as_exported(files):
    return start_runtime(files, "cpu").batch_tokens == 1


@pytest.fixture
def files():
    return locate(ENGLISH, ["int8"])


@pytest.fixture
def folder(files, tmp_path):
    for file in (files.weights, files.folder / "tokenizer.json", files.folder / "config.json"):
        shutil.copy(file, tmp_path)
    return tmp_path


def test_it_is_closer_to_the_float_model_than_the_exported_graph_is(files, folder, texts):
    given = [*texts[:40], " ".join(texts[:30]), "?", "你好"]
    (folder / "config.json").unlink()
    exact = vectors(locate(ENGLISH, ["float32"]), given)
    ours, exported = (
        (vectors(each, given) * exact).sum(axis=1)
        for each in (files, locate(str(folder), ["int8"]))
    )
    assert ours.min() > 0.98
    assert 1 - ours.mean() < 0.7 * (1 - exported.mean())


@pytest.mark.parametrize("name", [MULTILINGUAL, LARGER, SENTIMENT])
def test_rounded_safetensors_give_the_vectors_of_sentence_transformers(need, name, texts):
    need("sentence_transformers")
    from sentence_transformers import SentenceTransformer

    given = [*texts[:8], "Café ÜBER 你好", " ".join(texts[:5])]
    exact = SentenceTransformer(name).encode(given, normalize_embeddings=True)
    assert (vectors(locate(name, ["rounded"]), given) * exact).sum(axis=1).min() > 0.99


def test_modernbert_gives_the_centred_vectors_of_sentence_transformers(need, texts):
    need("sentence_transformers")
    from sentence_transformers import SentenceTransformer

    # The last two are longer than a local layer's window.
    given = [*texts[:30], "Café ÜBER 你好", " ".join(texts[:15]), " ".join(texts[15:40])]
    exact = SentenceTransformer(MODERN).float().encode(given, normalize_embeddings=True)
    files = locate(MODERN, ["rounded"])
    ours = vectors(files, given, threads=2)
    cosines = (unit_rows(ours - exact.mean(0)) * unit_rows(exact - exact.mean(0))).sum(axis=1)
    assert cosines.mean() > 0.995 and cosines.min() > 0.99
    assert np.array_equal(ours[3], vectors(files, [given[3]])[0])


def test_distances_fall_in_the_buckets_of_transformers(need):
    need("sentence_transformers")
    import torch
    from transformers.models.mpnet.modeling_mpnet import MPNetEncoder

    ahead = torch.arange(512) - torch.arange(512)[:, None]
    buckets = mpnet_bias(np.arange(32)[:, None])[0, :512, :512]
    assert np.array_equal(buckets, MPNetEncoder.relative_position_bucket(ahead))


def test_no_place_in_a_batch_changes_a_vector(files):
    given = [f"parcel {'late ' * (n % 5)}for {n} days" for n in range(150)]
    alone = Transformer(files, "cpu", 1, read_token_limit(files.folder))
    assert np.array_equal(
        vectors(files, given, threads=2), unit_rows(np.vstack([alone([text]) for text in given]))
    )


@pytest.mark.parametrize(
    "change",
    [{"model_type": "mpnet"}, {"hidden_act": "relu"}, {"position_embedding_type": "relative_key"}],
)
def test_another_design_runs_as_exported_one_text_a_call(folder, texts, change):
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    files = locate(str(folder), ["int8"])
    assert runs_as_exported(files)
    assert np.array_equal(vectors(files, texts[:30])[7], vectors(files, [texts[7]])[0])


def test_a_config_that_disagrees_with_the_weights_isnt_believed(folder):
    config = folder / "config.json"
    for layers in (3, 7):
        config.write_text(
            json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": layers})
        )
        assert runs_as_exported(locate(str(folder), ["int8"]))


@pytest.mark.parametrize("kept", [0, 1000, 20_000_000])
def test_a_cut_file_is_named(folder, kept):
    weights = folder / "model_quantized.onnx"
    weights.write_bytes(weights.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"(?s)model_quantized\.onnx.*fetch it again"):
        vectors(locate(str(folder), ["int8"]), ["hello"])


def test_weights_are_read_as_the_onnx_package_reads_them(files):
    pairs = read_graph(files.weights).initializer, onnx.load(files.weights).graph.initializer
    for ours, theirs in zip(*pairs, strict=True):
        if theirs.data_type != onnx.TensorProto.INT64:
            assert np.array_equal(as_array(ours), onnx.numpy_helper.to_array(theirs))


@pytest.mark.parametrize(("low", "high"), [(-30, 30), (-3, 1), (2, 5), (-900, -20), (0, 0)])
def test_the_activation_is_gelu_to_within_a_step(low, high):
    product = np.linspace(1000 * low, 1000 * high, 999).astype(np.int32)[None]
    terms = np.array([[0.001], [0], [0]], np.float32).repeat(999, axis=1)
    codes, ranges = np.empty((1, 999), np.uint8), np.array([[1, 0]], np.float32)
    kernels.gelu(product, terms, ranges, codes)
    step, least = ranges[0]
    x = product / 1000
    assert np.allclose(codes * step + least, x / 2 * (1 + erf(x / 2**0.5)), atol=step / 2 + 1e-3)


def test_freshly_compiled_kernels_give_the_vectors_of_those_from_disk(files, texts, tmp_path):
    program = (
        "import sys, numpy; from gistmap.encoders import Resources, choose_encoder\n"
        "encoder = choose_encoder('auto', False, Resources(cache=False))\n"
        "numpy.save(sys.argv[1], encoder.encode(sys.argv[2:]))"
    )
    runs = [tmp_path / "fresh.npy", tmp_path / "from-disk.npy"]
    for run in runs:
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        subprocess.run(
            [sys.executable, "-c", program, run, *texts[:20]], env=environment, check=True
        )
    assert np.array_equal(*map(np.load, runs))
