"""Column names: unique inside a data frame, written back as they came, and found forgivingly."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

# A data frame needs unique names, so a repeated or blank one gets an ending. This invisible
# character stands before the ending, and lets the writers take it off again.
_MARK = "\u2063"


def unique_names(names: Iterable[str]) -> list[str]:
    seen: Counter[str] = Counter()
    unique = []
    for position, name in enumerate(map(without_mark, names), 1):
        seen[name] += 1
        if not name.strip():
            unique.append(f"{name}{_MARK}column {position}")
        else:
            unique.append(f"{name}{_MARK} ({seen[name]})" if seen[name] > 1 else name)
    return unique


def as_written(name: str) -> str:
    """The name that the file gave the column."""
    return name.partition(_MARK)[0]


def without_mark(name: str) -> str:
    """The name with its ending in plain sight: "Comment (2)"."""
    return name.replace(_MARK, "")


def free_name(name: str, taken: Iterable[str]) -> str:
    """`name`, with a number after it if that is needed to differ from those taken."""
    used = set(taken)
    numbered = (f"{name}_{number}" for number in range(2, len(used) + 3))
    return next(each for each in (name, *numbered) if each not in used)


def folded(name: str) -> str:
    """The name without regard to case, width or stray spaces."""
    name = unicodedata.normalize("NFKC", name).replace("\ufeff", "").replace("’", "'")
    return " ".join(name.casefold().split())


def name_key(name: str) -> str:
    """The name's letters and digits alone, so that "Doc ID" equals "doc_id"."""
    return re.sub(r"[\W_]+", "", folded(name)) or folded(name)


def matching(wanted: str, names: Sequence[str], aliases: Mapping[str, Sequence[str]]) -> list[str]:
    """The columns that `wanted` names, by the strictest comparison that finds any."""
    for compare in (str, folded, name_key):
        key = compare(wanted)
        for spellings in (
            lambda name: [name, as_written(name), without_mark(name)],
            lambda name: aliases.get(name, ()),
        ):
            if found := [name for name in names if key in map(compare, spellings(name))]:
                return found
    return []
