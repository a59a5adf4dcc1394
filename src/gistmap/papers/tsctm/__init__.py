"""TSCTM as published (Wu, Luu and Dong, EMNLP 2022), and its two augmenters."""

from gistmap.papers.tsctm.augmenters import contextual_views, wordnet_views
from gistmap.papers.tsctm.model import TSCTM
