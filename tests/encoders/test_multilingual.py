import csv
import shutil
import subprocess
import sys
import warnings

import pytest

import gistmap
from gistmap import GistmapWarning
from gistmap.encoders import Resources, choose_encoder
from gistmap.encoders.settings import read_token_limit
from gistmap.encoders.sources import MULTILINGUAL, locate
from gistmap.encoders.transformer import Transformer
from gistmap.numerics import unit_rows


@pytest.fixture(scope="module")
def translations(examples):
    with (examples / "translations.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_an_onnx_export_gives_the_vectors_of_the_safetensors(need, translations, tmp_path):
    need("sentence_transformers")
    import torch
    from sentence_transformers import SentenceTransformer

    files = locate(MULTILINGUAL, ["torch"])
    reference = SentenceTransformer(MULTILINGUAL, model_kwargs={"attn_implementation": "eager"})

    class States(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = reference[0].auto_model

        def forward(self, ids, mask):
            return self.inner(input_ids=ids, attention_mask=mask)[0]

    ids, names = torch.tensor([[0, 50, 60, 2]]), ["input_ids", "attention_mask"]
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            States().eval(),
            (ids, torch.ones_like(ids)),
            tmp_path / "model.onnx",
            input_names=names,
            dynamic_axes={name: {0: "texts", 1: "tokens"} for name in names},
            dynamo=False,
        )
    for name in ("tokenizer.json", "config.json"):
        shutil.copy(files.folder / name, tmp_path)
    exported = choose_encoder(tmp_path, True, Resources(cache=False))
    texts = [translations[0][code] for code in ("de", "es", "zh")]
    expected = reference.encode(texts, normalize_embeddings=True)
    assert exported.identity.precision == "float32"
    assert (exported.encode(texts) * expected).sum(axis=1).min() > 0.999
    through_torch = unit_rows(Transformer(files, "cpu", 1, read_token_limit(files.folder))(texts))
    assert (through_torch * expected).sum(axis=1).min() > 0.999


def test_other_languages_need_no_pytorch_and_reload_at_their_precision(translations, tmp_path):
    program = f"""
import sys
sys.modules["sentence_transformers"] = None
import gistmap
german, folder = {[row["de"] for row in translations]!a}, sys.argv[1]
model = gistmap.TopicModel(3, cache=False).fit(german)
model.save(folder)
assert (gistmap.load(folder).predict(german) == model.labels_).all()
assert "torch" not in sys.modules
"""
    strict = [sys.executable, "-W", "error::UserWarning", "-c", program, tmp_path / "model"]
    run = subprocess.run(strict, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_chinese_topics_get_chinese_names(translations):
    model = gistmap.TopicModel(5).fit([row["zh"] for row in translations])
    assert model.state_.scorer.space.source.identity.name == MULTILINGUAL
    assert all(len(name) > 1 and not name.isascii() for name in model.topics_["name"])


def test_an_english_encoder_that_was_chosen_goes_on_with_a_notice(translations, model):
    german = [row["de"] for row in translations]
    with pytest.warns(GistmapWarning, match="aren't English"):
        assert len(gistmap.TopicModel(3, encoder="english").fit(german).topics_) == 3
    with pytest.warns(GistmapWarning, match="aren't English"):
        assert len(model.predict(german)) == len(german)
    with pytest.warns(GistmapWarning, match="fit with --encoder multilingual"):
        gistmap.find_gaps(german, ["Helme gibt es an keiner Station."], model=model, encoder="none")
