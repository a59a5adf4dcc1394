"""Check that `--llm-check` refuses a model that can't read: SmolLM2-135M under llama-server.

It needs `pip install gguf`, and llama.cpp, which conda-forge has.
"""

import argparse
import json
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import gguf
import numpy as np
import polars as pl
from huggingface_hub import snapshot_download
from safetensors import deserialize

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EXAMPLES = Path(__file__).parent.parent / "examples"


def convert(folder: Path, path: Path) -> None:
    """Write a Llama-style model, saved in bfloat16, in llama.cpp's format."""
    config = json.loads((folder / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    tokeniser = json.loads((folder / "tokenizer.json").read_text())
    vocabulary = tokeniser["model"]["vocab"]
    special = {each["content"] for each in tokeniser["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    kinds = gguf.TokenType.NORMAL, gguf.TokenType.CONTROL
    writer.add_token_types([kinds[token in special] for token in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in deserialize((folder / "model.safetensors").read_bytes()):
        bits = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16
        weights = bits.view(np.float32).reshape(tensor["shape"])
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring dimensions together, and transformers a head's halves.
            halves = weights.reshape(count, 2, -1, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        name = names.get_name(name, try_suffixes=[".weight"])
        writer.add_tensor(name, weights.astype(np.float16 if weights.ndim > 1 else np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def wait_for(address: str) -> None:
    for _ in range(120):
        with suppress(OSError), urllib.request.urlopen(f"{address}/health"):
            return
        time.sleep(0.5)
    raise RuntimeError("llama-server didn't start.")


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("server", help="the path of llama-server")
    program = arguments.parse_args().server
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as name:
        work, address = Path(name), f"http://127.0.0.1:{port}"
        source = snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"])
        convert(Path(source), work / "model.gguf")
        settings = (
            f"--host 127.0.0.1 --port {port} --ctx-size 4096 --n-predict 150 --threads 1".split()
        )
        serve = [program, "--model", work / "model.gguf", *settings]
        with subprocess.Popen(serve, stderr=subprocess.DEVNULL) as server:
            try:
                wait_for(address)
                inputs = EXAMPLES / "inbox.csv", EXAMPLES / "articles", "--thread", "ticket"
                model = "--llm-check", "--llm-url", f"{address}/v1", "--llm-model", MODEL
                command = sys.executable, "-m", "gistmap", "gaps", *inputs, *model, "--topics", "2"
                subprocess.run([*command, "--out", work / "out"], check=True)
            finally:
                server.terminate()
        counted = pl.read_csv(work / "out" / "texts.csv")["checked"].count()
    print(f"Verdicts that counted: {counted}.")
    sys.exit(1 if counted else 0)


if __name__ == "__main__":
    main()
