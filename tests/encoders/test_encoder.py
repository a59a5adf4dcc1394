import os
import shutil
import subprocess
import sys
import warnings

import numpy as np
import pytest

import gistmap
from gistmap import GistmapWarning, InputError
from gistmap.encoders import Resources, choose_encoder
from gistmap.encoders.onnx import load_onnxruntime
from gistmap.encoders.sources import ENGLISH, locate
from gistmap.encoders.transformer import Transformer

onnxruntime = load_onnxruntime()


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
    transformer = Transformer(locate(ENGLISH, ["float32"]), "cpu", 1, 256)
    runtime, shapes = transformer._runtime, []

    def recording(ids, prompt_length):
        shapes.append(ids.shape)
        return runtime(ids, prompt_length)

    alone = np.vstack([transformer([text]) for text in texts[:4]])
    recording.batch_tokens, recording.needs_full_batches = runtime.batch_tokens, True
    recording.is_static = False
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
    for file in (files.weights, files.folder / "tokenizer.json"):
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


def test_cuda_loads_the_libraries_that_pip_brought_and_never_falls_back(monkeypatch):
    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("this machine has the GPU build")
    loaded = []
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: loaded.append(True))
    with warnings.catch_warnings(action="ignore"), pytest.raises(InputError, match="cuda,cudnn"):
        Transformer(locate(ENGLISH, ["float32"]), "cuda", 1, 256)(["hello"])
    assert loaded


def test_kernels_run_where_nothing_can_be_written(tmp_path):
    # Files stand where the folders would go, since permissions don't bind root.
    (tmp_path / "__pycache__").touch()
    (tmp_path / "program.py").write_text(
        "from gistmap.numerics import kernel\n@kernel\ndef twice(x): return 2 * x\nprint(twice(4))"
    )
    blocked = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "__pycache__")
    )
    command = [sys.executable, tmp_path / "program.py"]
    assert subprocess.check_output(command, env=os.environ | blocked, text=True) == "8\n"


def test_a_kernel_cached_before_an_upgrade_that_renamed_its_type_does_no_harm(tmp_path):
    (tmp_path / "program.py").write_text("import module; print(module.first(module.pair))")
    for name in ("Old", "Newer"):
        (tmp_path / "module.py").write_text(
            "from collections import namedtuple\nfrom gistmap.numerics import kernel\n"
            f"{name} = namedtuple('{name}', 'a b')\npair = {name}(4, 5)\n"
            "@kernel\ndef first(given): return given.a"
        )
        assert subprocess.check_output([sys.executable, tmp_path / "program.py"]).strip() == b"4"
        assert list(tmp_path.rglob("*.nbi")) or "NUMBA_CACHE_DIR" in os.environ


@pytest.mark.parametrize(
    ("output", "message"), [(np.ones((3, 4)), "one row for each"), ([[np.nan]], "NaN")]
)
def test_an_own_encoders_output_is_checked(output, message):
    with pytest.raises(InputError, match=message):
        encoder(lambda _: output).encode(["one"])
