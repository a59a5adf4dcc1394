"""Find the topics of short texts, match them to documents, and see what no document answers."""

import lazy_loader

__version__ = "0.3.0"

# The stub lists the public names. Each loads on first use, so that `gistmap --help` doesn't wait
# for NumPy and scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
