"""Join topics to matches: what do people keep asking that no document answers?"""

from gistmap.gaps.finding import Gaps, find_gaps

__all__ = ["Gaps", "find_gaps"]
