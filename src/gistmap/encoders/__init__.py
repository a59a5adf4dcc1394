"""Sentence encoders, and the cache of their vectors."""

from gistmap.encoders.choice import (
    Resources,
    choose_encoder,
    is_none,
    restore_encoder,
    warn_if_unfit,
)
from gistmap.encoders.encoder import OWN_ENCODER, Encoder, EncoderIdentity, Role, as_vectors
from gistmap.encoders.sources import SENTIMENT
from gistmap.encoders.transformer import Tokens
