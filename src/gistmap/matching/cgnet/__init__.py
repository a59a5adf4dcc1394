"""CGNet: concepts learned from a corpus, and documents matched through them."""

from gistmap.matching.cgnet.estimator import CGNet

__all__ = ["CGNet"]
