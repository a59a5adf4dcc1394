"""Real and constructed models give the vectors that sentence-transformers gives."""

import json
import shutil
import warnings

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import gistmap
from gistmap import GistmapWarning, InputError
from gistmap.encoders import EncoderIdentity, Resources, choose_encoder, restore_encoder, sources
from gistmap.encoders.sources import ENGLISH, locate
from gistmap.numerics import unit_rows

PROMPTS = {"query": "find this: ", "document": "text: "}
TEXTS = ["My card was declined at the dock.", "Helmets?", "The bike won't lock, and I'm late"]
LONG = "The committee met and talked at length about the budget. " * 36


@pytest.fixture(scope="module")
def st(need):
    need("sentence_transformers")
    import sentence_transformers

    with warnings.catch_warnings(action="ignore"):
        import sentence_transformers.models as models
    return sentence_transformers.SentenceTransformer, models


@pytest.fixture(scope="module")
def tokenizer_file():
    return locate(ENGLISH, ["int8"]).folder / "tokenizer.json"


@pytest.fixture(scope="module")
def tiny(st, tokenizer_file, tmp_path_factory):
    """A BERT of two small layers, with random weights."""
    import torch
    from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("tiny")
    sizes = {"hidden_size": 32, "intermediate_size": 64, "initializer_range": 0.1}
    BertModel(BertConfig(num_hidden_layers=2, num_attention_heads=2, **sizes)).save_pretrained(
        folder
    )
    tokens = {"pad_token": "[PAD]", "sep_token": "[SEP]"}
    PreTrainedTokenizerFast(tokenizer_file=str(tokenizer_file), **tokens).save_pretrained(folder)
    return folder


@pytest.fixture
def build(st, tiny, tmp_path):
    def build(*after, pooling="mean", include_prompt=True, limit=512, **settings):
        modules = [
            st[1].Transformer(str(tiny), max_seq_length=limit),
            st[1].Pooling(32, pooling, include_prompt=include_prompt),
        ]
        model = st[0](modules=[*modules, *after], **settings).eval()
        model.save(str(tmp_path), create_model_card=False)
        return model

    return build


def encoder(name, cache=False):
    return choose_encoder(name, False, Resources(1, cache))


def assert_agrees(ours, model, texts=TEXTS, tolerance=0.02):
    for role, encode in [("query", model.encode_query), ("passage", model.encode_document)]:
        distances = np.linalg.norm(ours.encode(texts, role=role) - unit_rows(encode(texts)), axis=1)
        assert distances.max() < tolerance


def change(path, **settings):
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def export(model, path):
    import torch

    class Graph(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, ids, mask):
            found = self.model({"input_ids": ids, "attention_mask": mask})
            return found["token_embeddings"], found["sentence_embedding"]

    ids, names = (
        torch.tensor([[101, 50, 60, 102]], dtype=torch.int32),
        ["input_ids", "attention_mask"],
    )
    model[0].auto_model.set_attn_implementation("eager")
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Graph().eval(),
            (ids, torch.ones_like(ids)),
            path,
            input_names=names,
            output_names=["token_embeddings", "sentence_embedding"],
            dynamic_axes={name: {0: "texts", 1: "tokens"} for name in names},
            dynamo=False,
        )


@pytest.mark.parametrize("include_prompt", [True, False])
@pytest.mark.parametrize(
    "pooling",
    ["mean", "cls", "lasttoken", "max", ("cls", "mean")],
)
def test_every_pooling_with_prompts(build, tmp_path, pooling, include_prompt):
    model = build(pooling=pooling, include_prompt=include_prompt, prompts=PROMPTS)
    is_plain = include_prompt and pooling in ("mean", "cls", "lasttoken")
    assert encoder(tmp_path).identity.precision == ("rounded" if is_plain else "torch")
    assert_agrees(encoder(tmp_path), model)


def test_the_older_switches_of_pooling(st, build, tmp_path):
    build()
    switches = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    settings = switches | {"pooling_mode_lasttoken": False, "word_embedding_dimension": 32}
    (tmp_path / "1_Pooling/config.json").write_text(json.dumps(settings))
    assert_agrees(encoder(tmp_path), st[0](str(tmp_path)))


def test_dense_modules(st, build, tmp_path):
    model = build(st[1].Dense(32, 48), st[1].Normalize(), st[1].Dense(48, 20, bias=False))
    ours = encoder(tmp_path)
    assert_agrees(ours, model)
    vectors, tokens = encoder(tmp_path).encode_tokens(TEXTS * 2 + ["Gloves?"])
    assert tokens.states.shape[1] == 32
    assert np.array_equal(vectors[1], encoder(tmp_path).encode(TEXTS[1:2])[0])


def test_a_default_prompt_and_a_cut_width(st, build, tmp_path):
    build()
    settings = {"prompts": {"any": "task: "}, "default_prompt_name": "any", "truncate_dim": 8}
    change(tmp_path / "config_sentence_transformers.json", **settings)
    expected = unit_rows(st[0](str(tmp_path)).encode(TEXTS))
    assert np.allclose(encoder(tmp_path).encode(TEXTS, role="passage"), expected, atol=0.02)


def test_a_model_of_format_1_keeps_its_whole_width(build, tmp_path):
    build()
    fitted = encoder(tmp_path)
    vectors, format_1 = fitted.encode(TEXTS), EncoderIdentity(*fitted.identity[:3])
    change(tmp_path / "config_sentence_transformers.json", truncate_dim=8)
    restored = restore_encoder(format_1, "auto", Resources())
    assert np.array_equal(restored.encode(TEXTS), vectors)
    saved_again = restore_encoder(restored.identity, "auto", Resources(cache=False))
    assert np.array_equal(saved_again.encode(TEXTS), vectors)


def test_a_cased_tokeniser_that_the_model_feeds_lower_case(st, build, tmp_path):
    build()
    change(tmp_path / "tokenizer.json", normalizer=None)
    change(tmp_path / "sentence_bert_config.json", do_lower_case=True)
    assert_agrees(encoder(tmp_path), st[0](str(tmp_path)))


def test_another_module_needs_the_extra(st, build, tmp_path, monkeypatch):
    model = build(st[1].LayerNorm(32), include_prompt=False, prompts=PROMPTS)
    assert_agrees(encoder(tmp_path), model, tolerance=1e-4)
    monkeypatch.setattr(sources, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"LayerNorm.*needs the 'torch' extra"):
        encoder(tmp_path)


@pytest.mark.parametrize("kind", ["bfloat16", "float16"])
def test_weights_of_16_bits(st, build, tmp_path, kind):
    import torch

    model = build().to(getattr(torch, kind))
    model.save(str(tmp_path), create_model_card=False)
    assert encoder(tmp_path).identity.precision == "rounded"
    assert_agrees(encoder(tmp_path), model.float())


@pytest.mark.parametrize("declared", [True, False])
def test_an_export_that_pools_by_itself(st, build, tmp_path, declared):
    model = build(st[1].Dense(32, 16), pooling="cls", prompts=PROMPTS)
    export(model, tmp_path / "model.onnx")
    if not declared:
        (tmp_path / "modules.json").unlink()
        shutil.rmtree(tmp_path / "1_Pooling")
    assert encoder(tmp_path).identity.precision == ("torch" if declared else "float32")
    assert_agrees(encoder(tmp_path), model, tolerance=1e-4)


def test_the_length_limit_is_read_from_either_file(build, tmp_path):
    model = build()
    assert_agrees(encoder(tmp_path), model, [LONG])
    assert encoder(tmp_path).identity.max_tokens == 512
    change(tmp_path / "tokenizer_config.json", model_max_length=40)
    assert encoder(tmp_path).identity.max_tokens == 40
    change(tmp_path / "sentence_bert_config.json", max_seq_length=60)
    assert encoder(tmp_path).identity.max_tokens == 60


def test_each_window_has_the_prompt_and_the_tokens_dont(build, tmp_path):
    model = build(limit=16, prompts=PROMPTS)
    sentence = "The committee met and talked at length about the budget. "
    vectors, tokens = encoder(tmp_path).encode_tokens([sentence * 3, ""])
    assert np.allclose(vectors, unit_rows(model.encode_query([sentence, ""])), atol=0.02)
    assert "".join((sentence * 3)[a:b] for a, b in tokens.spans) == sentence.replace(" ", "") * 3


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("1_Pooling/config.json", {"pooling_mode": "cls"}),
        ("tokenizer_config.json", {"model_max_length": 8}),
        ("config_sentence_transformers.json", {"prompts": PROMPTS}),
        ("2_Dense/config.json", {"activation_function": "torch.nn.ReLU"}),
        ("tokenizer.json", {"normalizer": None}),
    ],
)
def test_the_cache_follows_a_change_of_settings(st, build, tmp_path, file, settings):
    build(st[1].Dense(32, 16))
    before = encoder(tmp_path, cache=True).encode(TEXTS)
    change(tmp_path / file, **settings)
    after = encoder(tmp_path, cache=True).encode(TEXTS)
    assert np.array_equal(after, encoder(tmp_path).encode(TEXTS))
    assert not np.allclose(after, before)


@pytest.mark.filterwarnings("error::gistmap.GistmapWarning")
def test_a_saved_model_keeps_its_prompts_and_length(build, tmp_path):
    build(prompts=PROMPTS)
    fitted = encoder(tmp_path)
    vectors, packed = fitted.encode([LONG]), json.loads(json.dumps(fitted.identity.pack()))
    change(tmp_path / "config_sentence_transformers.json", prompts={"query": "other: "})
    change(tmp_path / "tokenizer_config.json", model_max_length=40)

    def restored(data):
        return restore_encoder(EncoderIdentity.unpack(data), "auto", Resources())

    assert np.array_equal(restored(packed).encode([LONG]), vectors)
    change(tmp_path / "1_Pooling/config.json", pooling_mode="cls")
    with pytest.warns(GistmapWarning, match="pooling by mean.*pooling by cls"):
        restored(packed)


def test_e5_gets_the_prompts_of_its_readme(st, texts, tmp_path):
    name = "intfloat/e5-small-v2"
    model = st[0](name, prompts={"query": "query: ", "document": "passage: "})
    assert_agrees(encoder(name), model, [*TEXTS, LONG], tolerance=0.1)
    assert np.linalg.norm(encoder(name).encode(TEXTS) - model.encode(TEXTS), axis=1).min() > 0.1
    fitted = gistmap.TopicModel(3, encoder=name).fit(texts[:40])
    fitted.save(tmp_path / "model")
    assert np.array_equal(gistmap.load(tmp_path / "model").predict(texts[:40]), fitted.labels_)


def test_a_copy_of_the_default_model_keeps_its_authors_length(tmp_path):
    files = locate(ENGLISH, ["int8"])
    for file in (files.weights, files.folder / "tokenizer.json", files.folder / "config.json"):
        shutil.copy(file, tmp_path)
    (tmp_path / "tokenizer_config.json").write_text('{"model_max_length": 512}')
    assert np.array_equal(encoder(tmp_path).encode([LONG]), encoder("auto").encode([LONG]))


def write_graph(folder, nodes, inputs, output, table):
    graph = helper.make_graph(
        [helper.make_node(op, given, [made], **more) for made, op, given, more in nodes],
        "static",
        [helper.make_tensor_value_info(name, TensorProto.INT64, None) for name in inputs],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in table.items()],
    )
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), folder / "model.onnx")


@pytest.mark.parametrize("precision", ["float32", "torch"])
def test_a_static_model_takes_offsets_and_no_special_tokens(
    st, tokenizer_file, tmp_path, precision
):
    from tokenizers import Tokenizer

    table = np.random.default_rng(0).normal(size=(30522, 8)).astype(np.float32)
    static = st[1].StaticEmbedding(Tokenizer.from_file(str(tokenizer_file)), table)
    model = st[0](modules=[static])
    model.save(str(tmp_path), create_model_card=False)
    if precision == "float32":
        (tmp_path / "modules.json").unlink()
        nodes = [
            ("rows", "Gather", ["table", "input_ids"], {}),
            ("texts", "Shape", ["offsets"], {}),
            ("shape", "Concat", ["texts", "rest"], {"axis": 0}),
            ("by_text", "Reshape", ["rows", "shape"], {}),
            ("embeddings", "ReduceMean", ["by_text"], {"axes": [1], "keepdims": 0}),
        ]
        constants = {"table": table, "rest": np.array([-1, 8], np.int64)}
        write_graph(tmp_path, nodes, ["input_ids", "offsets"], "embeddings", constants)
    ours = encoder(tmp_path)
    assert ours.identity.precision == precision
    assert_agrees(ours, model, tolerance=1e-4)
    tokens = ours.encode_tokens([*TEXTS, ""])[1]
    ids = [each for text in ours._compute.token_ids(TEXTS) for each in text]
    assert np.allclose(tokens.states * tokens.scales[:, None], table[ids], atol=0.02)


@pytest.mark.parametrize(
    ("given", "output", "rows", "cause"),
    [
        ("pixel_values", "states", 30522, "inputs 'pixel_values'"),
        ("input_ids", "logits", 30522, "gives logits"),
        ("input_ids", "states", 50, "tokenizer.json that came with it"),
    ],
)
def test_an_export_that_cant_encode_says_why(tokenizer_file, tmp_path, given, output, rows, cause):
    shutil.copy(tokenizer_file, tmp_path)
    nodes = [(output, "Gather", ["table", given], {})]
    write_graph(tmp_path, nodes, [given], output, {"table": np.ones((rows, 2), np.float32)})
    with pytest.raises(InputError, match=cause):
        encoder(tmp_path).encode(TEXTS)


def test_a_folder_that_lacks_a_part_names_it(st, build, tmp_path):
    build(st[1].Dense(32, 16))
    (tmp_path / "1_Pooling/config.json").unlink()
    with pytest.warns(GistmapWarning, match="lacks 1_Pooling"):
        encoder(tmp_path)
    shutil.rmtree(tmp_path / "2_Dense")
    with pytest.raises(InputError, match="lacks 2_Dense"):
        encoder(tmp_path)
    (tmp_path / "tokenizer.json").unlink()
    with pytest.raises(InputError, match=r"lacks tokenizer\.json"):
        encoder(tmp_path)
