import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest

import gistmap
from gistmap import GistmapWarning, InputError
from gistmap.embedding import Resources, choose_encoder
from gistmap.embedding.cache import VectorCache
from gistmap.embedding.choice import ENGLISH
from gistmap.embedding.sources import locate
from gistmap.embedding.transformer import Transformer


def encoder(name="auto", threads=1, cache=False, device="cpu"):
    return choose_encoder(name, False, Resources(threads, cache, device))


def test_a_vector_depends_on_nothing_but_its_text(texts):
    together = encoder(threads=2).encode(texts[:40])
    assert np.array_equal(together[7], encoder().encode([texts[7]])[0])
    for _ in ("cold", "warm"):
        assert np.array_equal(together, encoder(cache=True).encode(texts[:40]))


def test_the_end_of_a_long_text_counts():
    opening = "The committee met and talked at length about the budget. " * 30
    ending = "Penguins raise their chicks on the Antarctic ice. " * 20
    long, short, question = encoder().encode([opening + ending, opening, "penguin chicks"])
    assert long @ question > short @ question + 0.2


def test_float_batches_hold_one_length_and_keep_the_order(texts):
    """The GPU's path, on the CPU."""
    transformer = Transformer(locate(ENGLISH, ["float32"]), "cpu", 1)
    runtime, shapes = transformer._runtime, []

    def recording(ids):
        shapes.append(ids.shape)
        return runtime(ids)

    alone = np.vstack([transformer([text]) for text in texts[:4]])
    recording.batch_tokens, recording.needs_full_batches = runtime.batch_tokens, True
    transformer._runtime = recording
    assert np.allclose(transformer(texts[:30])[:4], alone, atol=1e-4)
    assert len(shapes) < 30
    assert all(rows * length <= runtime.batch_tokens for rows, length in shapes)


def test_cuda_without_a_gpu_is_refused():
    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("this machine has the GPU build")
    with pytest.raises(InputError, match=r"onnxruntime-gpu.*--device cpu"):
        encoder(device="cuda")


def test_a_model_says_when_it_runs_at_another_precision(model, tmp_path):
    files = locate(ENGLISH, ["float32"])
    (tmp_path / "floats").mkdir()
    for file in (files.weights, files.tokenizer):
        shutil.copy(file, tmp_path / "floats")
    model.save(tmp_path / "model")
    text = "Do you lend helmets?"
    with pytest.warns(GistmapWarning, match="int8.*float32"):
        found = gistmap.load(tmp_path / "model", encoder=tmp_path / "floats").predict(text)
    assert found == model.predict(text)


def test_an_encoder_that_cant_be_fetched_stops_the_run(examples, tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    command = ["-m", "gistmap", "topics", examples / "messages.csv", "--out", tmp_path / "out"]
    run = subprocess.run([sys.executable, *command], env=offline, capture_output=True, text=True)
    assert run.returncode == 2
    assert "--encoder none" in run.stderr
    assert "folder" in run.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("output", "message"), [(np.ones((3, 4)), "one row for each"), ([[np.nan]], "NaN")]
)
def test_an_own_encoders_output_is_checked(output, message):
    with pytest.raises(InputError, match=message):
        encoder(lambda _: output).encode(["one"])


class TestCache:
    @pytest.fixture(autouse=True)
    def empty_cache(self, tmp_path, monkeypatch):
        monkeypatch.setenv("GISTMAP_CACHE", str(tmp_path))

    def fill(self, name, count=200):
        texts = [f"{name} {number}" for number in range(count)]
        VectorCache("encoder").put(texts, np.ones((count, 384), np.float32))
        return texts

    def test_stays_bounded_and_keeps_the_newest(self, tmp_path, monkeypatch):
        monkeypatch.setenv("GISTMAP_CACHE_MB", "1")
        batches = [self.fill(batch) for batch in range(20)]
        assert (tmp_path / "vectors.sqlite").stat().st_size < 1_500_000
        assert not VectorCache("encoder").get(batches[0])
        assert len(VectorCache("encoder").get(batches[-1])) == 200

    def test_keeps_encoders_apart(self):
        assert not VectorCache("another").get(self.fill("text"))

    def test_is_shared_safely(self):
        with ThreadPoolExecutor(4) as pool:
            texts = [text for batch in pool.map(self.fill, range(12)) for text in batch]
        assert len(VectorCache("encoder").get(texts)) == len(texts)

    def test_damage_costs_only_a_warning(self, tmp_path):
        (tmp_path / "vectors.sqlite").write_bytes(b"not a database" * 100)
        with pytest.warns(GistmapWarning, match="without the vector cache"):
            assert encoder(cache=True).encode(["hello"]).shape == (1, 384)

    def test_a_stopped_run_resumes(self, monkeypatch):
        monkeypatch.setattr("gistmap.embedding.encoder._CHARACTERS_A_STEP", 50)
        texts, seen = [f"message {number:02}" for number in range(20)], []
        resumed = encoder(cache=True)
        compute = resumed._compute

        def stopping(batch):
            if len(seen) == 9 and not stopped:
                raise KeyboardInterrupt
            seen.extend(batch)
            return compute(batch)

        resumed._compute, stopped = stopping, False
        with pytest.raises(KeyboardInterrupt):
            resumed.encode(texts)
        stopped = True
        resumed.encode(texts)
        assert seen == texts
