"""TSCTM as published (Wu, Luu and Dong, EMNLP 2022), and its two augmenters."""

from gistmap.topics.tsctm.contextual import contextual_views
from gistmap.topics.tsctm.model import TSCTM
from gistmap.topics.tsctm.wordnet import wordnet_views

__all__ = ["TSCTM", "contextual_views", "wordnet_views"]
