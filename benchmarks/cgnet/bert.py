"""BERT's vector of a text, for the paper's baseline of that name."""

from functools import cache

import numpy as np

from gistmap.encoders.encoder import VectorCache

MODEL = "google-bert/bert-base-uncased"


@cache
def _model():
    from transformers import AutoModel, AutoTokenizer

    return AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL).eval()


def bert_vectors(texts: list[str], tokens: int) -> np.ndarray:
    """The mean of the last layer over each text's first `tokens` word pieces, not normalised."""
    kept = VectorCache(f"{MODEL}, mean of {tokens} tokens")
    found = {at: np.frombuffer(entry, np.float32) for at, entry in kept.read("", texts).items()}
    for position, text in enumerate(texts):
        if position not in found:
            import torch

            tokenizer, model = _model()
            pieces = tokenizer(text, truncation=True, max_length=tokens, return_tensors="pt")
            with torch.inference_mode():
                vectors = model(**pieces).last_hidden_state.mean(dim=1).numpy()
            kept.write("", {text: vectors.tobytes()})
            found[position] = vectors[0]
    return np.array([found[position] for position in range(len(texts))])
