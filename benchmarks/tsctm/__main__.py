"""Tables 1 to 6 and Figures 3 and 4 of the TSCTM paper, against ProdLDA and without contrast.

Each fit is saved as it finishes, so the same command goes on where it stopped.
"""

from collections import defaultdict
from pathlib import Path

from benchmarks.common import RESULTS, Cells, parser
from benchmarks.tsctm import figures, tables
from benchmarks.tsctm.coherence import coherence, controls, reference_texts
from benchmarks.tsctm.corpora import SETS, read_corpus
from benchmarks.tsctm.grid import cells, compute


def main():
    arguments = parser(__doc__)
    add = arguments.add_argument
    add("--seeds", type=int, default=3, help="for each of TSCTM's rows (default: 3)")
    add("--contextual", action="store_true", help="make contextual views where a set has none")
    add("--saved", action="store_true", help="fit nothing, and show what is saved")
    add(
        "--reference",
        type=Path,
        help="for NPMI and C_V: a UTF-8 file with a document a line, such as Wikipedia's text "
        "(default: the other English corpora in topics/)",
    )
    options = arguments.parse_args()
    if options.reference and not options.reference.is_file():
        arguments.error(f"--reference: {options.reference} is not a file")
    store, found = Cells("tsctm", options.minutes), defaultdict(list)
    for cell in cells(options.seeds):
        if cell.name(options) in store.done or not options.saved:
            found[cell[:-1]].append(store.get(cell.name(options), compute, cell, options))
    corpora = [read_corpus(options.data, name) for name in SETS]
    for corpus in corpora:
        for seed in range(options.seeds):
            for name, topics in controls(corpus, 50, seed).items():
                found[corpus.name, 50, name, False].append({"topics": topics})
        fits = [fit for key, seeds in found.items() if key[0] == corpus.name for fit in seeds]
        models = [[topic.split() for topic in fit["topics"]] for fit in fits]
        reference = reference_texts(options.data, corpus, options.reference)
        for fit, measured in zip(fits, coherence(corpus, models, reference), strict=True):
            fit.update(measured)

    def results(*key):
        return found[key]

    tables.print_all(results, corpora)
    figures.draw_all(results, RESULTS)


if __name__ == "__main__":
    main()
