"""CGNet: concepts learned from a corpus, and documents matched through them."""

from gistmap.papers.cgnet.estimator import CGNet
