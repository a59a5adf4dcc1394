"""The indexes of earlier releases."""

import numpy as np

from gistmap.feedback import inform
from gistmap.io.store import Saved
from gistmap.io.strings import pack_strings
from gistmap.settings import Settings


def migrated(saved: Saved, settings: Settings) -> Saved:
    """CGNet keeps what it learned. The default index is built again from the text that it holds."""
    arrays = {name.replace("shelf.", "corpus."): each for name, each in saved.arrays.items()}
    firsts = arrays["corpus.firsts"]
    arrays |= pack_strings("corpus.urls", [""] * (len(firsts) - 1))
    arrays["corpus.is_placeholder"] = np.zeros(firsts[-1], bool)
    if saved.kind == "CGNet":
        return saved._replace(arrays=arrays)
    from gistmap.retrieval.corpus import Corpus
    from gistmap.retrieval.default import index_corpus, saved_encoder

    inform(
        "An earlier release saved this index, so it is being built again from its text. "
        "To keep that, save it again: gistmap index OLD --out NEW."
    )
    data, encoder = saved.data, saved_encoder(saved, settings)
    language, seed = data["language"], data["random_state"]
    fresh = index_corpus(Corpus(arrays), language, encoder, seed, settings.threads).pack()
    return fresh._replace(data=fresh.data | data)
