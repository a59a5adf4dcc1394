"""How BERT, DistilBERT, MPNet and ModernBERT differ: in their weights' names, and in positions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gistmap.numerics import Floats

Config = Mapping[str, Any]

# Attention's memory grows with the square of a window: at this length, 200 MB for 12 heads.
LONGEST_WINDOW = 2048
_AHEAD = np.arange(1 - LONGEST_WINDOW, LONGEST_WINDOW)
_FEED_FORWARD = "intermediate.dense output.dense output.LayerNorm"
# A layer's prefix; its queries, keys and values; and the three products after those, with the norm
# that follows each half of the layer.
_LAYER_PARTS = {
    "bert": "encoder.layer attention.self.query attention.self.key attention.self.value "
    f"attention.output.dense attention.output.LayerNorm {_FEED_FORWARD}",
    "mpnet": "encoder.layer attention.attn.q attention.attn.k attention.attn.v "
    f"attention.attn.o attention.LayerNorm {_FEED_FORWARD}",
    "distilbert": "transformer.layer attention.q_lin attention.k_lin attention.v_lin "
    "attention.out_lin sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm",
    "modernbert": "layers attn.Wqkv attn.Wo mlp_norm mlp.Wi mlp.Wo",
}


def is_known(config: Config) -> bool:
    if config.get("model_type") == "modernbert":
        has_biases = any(map(config.get, ("norm_bias", "attention_bias", "mlp_bias")))
        return config.get("hidden_activation") == "gelu" and not has_biases
    return (
        config.get("model_type") in _LAYER_PARTS
        and config.get("hidden_act", config.get("activation")) == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )


def embedding_names(config: Config) -> tuple[str, str]:
    """The tokens' table, and the norm after it."""
    if config["model_type"] == "modernbert":
        return "embeddings.tok_embeddings.weight", "embeddings.norm"
    return "embeddings.word_embeddings.weight", "embeddings.LayerNorm"


def layer_names(config: Config) -> list[list[str]]:
    stack, *parts = _LAYER_PARTS[config["model_type"]].split()
    count = config.get("n_layers") or config["num_hidden_layers"]
    layers = [[f"{stack}.{number}.{part}" for part in parts] for number in range(count)]
    if config["model_type"] == "modernbert":
        # It normalises before each half, so what follows a layer is the next one's first norm.
        for number, names in enumerate(layers, 1):
            names.append(f"layers.{number}.attn_norm" if number < count else "final_norm")
    return layers


def mpnet_bias(by_bucket: Floats) -> Floats:
    """Distances fall in 16 buckets a direction, exact up to 8 and then two an octave."""
    far = np.minimum(2 + 2 * np.log2(np.maximum(abs(_AHEAD), 1)), 15).astype(int)
    return _by_pair(by_bucket.T[:, np.where(abs(_AHEAD) < 8, abs(_AHEAD), far) + 16 * (_AHEAD > 0)])


def modernbert_attention(config: Config, layer: int, size: int) -> tuple[Floats | None, Floats]:
    """The bias that confines a local layer to its window, and the rotary positions' cos and sin."""
    is_global = layer % config.get("global_attn_every_n_layers", 3) == 0
    kind = "full_attention" if is_global else "sliding_attention"
    # Version 5 of transformers writes these settings in another way.
    kind = config["layer_types"][layer] if "layer_types" in config else kind
    older = config.get("global_rope_theta" if kind == "full_attention" else "local_rope_theta")
    theta = older or config["rope_parameters"][kind]["rope_theta"]
    angles = np.outer(np.arange(LONGEST_WINDOW), float(theta) ** (-np.arange(0, size, 2) / size))
    outside = np.where(abs(_AHEAD) > config["local_attention"] // 2, -1e9, 0)[None]
    bias = None if kind == "full_attention" else _by_pair(outside.astype(np.float32))
    return bias, np.array([np.cos(angles), np.sin(angles)], np.float32)


def _by_pair(by_distance: Floats) -> Floats:
    """A view by head, query and key."""
    return sliding_window_view(np.ascontiguousarray(by_distance), LONGEST_WINDOW, axis=1)[:, ::-1]
