"""TSCTM as published (Wu, Luu and Dong, EMNLP 2022), and its two augmenters."""

from gistmap.papers.tsctm.contextual import contextual_views
from gistmap.papers.tsctm.model import TSCTM
from gistmap.papers.tsctm.wordnet import wordnet_views

__all__ = ["TSCTM", "contextual_views", "wordnet_views"]
