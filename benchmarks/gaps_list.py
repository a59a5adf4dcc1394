"""What the list of gaps says of each true gap: its missing terms and its nearest document.

Every fourth article is removed, from each of the four starts in turn, and then cut to its first
fifth instead. A gap is true if half of its questions lost their article. The first 15 count.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np

import gistmap
from benchmarks.common import Cells, parser, print_table
from benchmarks.help_sets import NAMES, HelpSet, read_help
from gistmap.text.words import analyzer

# vira's articles are too short to cut.
CUT = ("doc2dial", "wixqa", "samsung-tv")
FIRST_GAPS = 15


def true_gaps(each: HelpSet, shelf: list[gistmap.Document], changed: set[str]) -> list[tuple]:
    """Each one's row, and the changed articles that answered its questions."""
    result = gistmap.find_gaps(each.questions, shelf, n_topics=2)
    numbers, found = np.array(result.texts["gap"]), []
    for gap in result.gaps[:FIRST_GAPS]:
        lost = [each.answers[row] & changed for row in np.flatnonzero(numbers == gap.gap)]
        if 2 * sum(map(bool, lost)) >= len(lost):
            found.append((gap, set().union(*lost)))
    return found


def opening(article: gistmap.Document) -> gistmap.Document:
    text = article.text[: len(article.text) // 5].rpartition(" ")[0]
    return gistmap.Document(article.id, text, article.title)


def measure(data: Path, name: str, start: int) -> dict[str, list[bool]]:
    each, terms, found = read_help(data, name), analyzer("en").terms, defaultdict(list)
    changed = {one.id: f"{one.title}\n{one.text}" for one in each.corpus[start::4]}
    shelf = [one for one in each.corpus if one.id not in changed]
    for gap, lost in true_gaps(each, shelf, set(changed)):
        held = {term for article in lost for term in terms(changed[article])}
        found["Removed: the gap has `missing` terms"].append(bool(gap.missing))
        found["Removed: such a term is in the removed article"] += [
            held.issuperset(terms(phrase)) for phrase in gap.missing
        ]
    if name in CUT:
        shelf = [opening(one) if one.id in changed else one for one in each.corpus]
        for gap, lost in true_gaps(each, shelf, set(changed)):
            found["Cut: `doc_id` is the cut article"].append(gap.doc_id in lost)
    return found


def main() -> None:
    options = parser(__doc__).parse_args()
    cells = Cells("gaps_list", options.minutes)
    pooled = defaultdict(lambda: defaultdict(list))
    for name in NAMES:
        for start in range(4):
            found = cells.get(f"{name} {start}", measure, options.data, name, start)
            for title, values in found.items():
                pooled[title][name] += values
                pooled[title]["All"] += values
    columns = [*NAMES, "All"]
    rows = [
        [title, *(f"{sum(sets[name])} of {len(sets[name])}" for name in columns)]
        for title, sets in pooled.items()
    ]
    print_table(["True gaps", *columns], rows)


if __name__ == "__main__":
    main()
