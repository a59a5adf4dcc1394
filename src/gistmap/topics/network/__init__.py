"""TSCTM's network, quantiser and losses (Wu, Luu and Dong, EMNLP 2022), with their gradients.

The default topic model shares the network and the losses. Each part keeps the dtype of its weights,
and each gradient is tested against finite differences. Call them under `serial_blas`, so that the
thread count can't change a result.
"""

from gistmap.topics.network.decoder import WordDecoder
from gistmap.topics.network.encoder import Network
from gistmap.topics.network.losses import contrastive_loss, label_loss
from gistmap.topics.network.quantiser import Quantiser

__all__ = ["Network", "Quantiser", "WordDecoder", "contrastive_loss", "label_loss"]
