"""Tables 1 to 6 and Figures 3 and 4 of the TSCTM paper, with ProdLDA as the baseline.

Each fit is saved as it finishes, so the same command goes on where it stopped.
"""

from pathlib import Path

from benchmarks.common import RESULTS, Cells, parser
from benchmarks.tsctm import figures, tables
from benchmarks.tsctm.corpora import SETS, read_corpus
from benchmarks.tsctm.grid import Cell, cells, compute


def main():
    arguments = parser(__doc__)
    add = arguments.add_argument
    add("--seeds", type=int, default=3, help="for TSCTM's fast schedule (default: 3)")
    add("--baseline-steps", type=int, default=1200, help="ProdLDA's batches of 200 (default: 1200)")
    add("--contextual", action="store_true", help="make contextual views where a set has none")
    add("--saved", action="store_true", help="fit nothing, and show what is saved")
    add("--figures", type=Path, default=RESULTS, help="the folder for the two figures")
    options = arguments.parse_args()
    store = Cells("tsctm", options.minutes)
    for cell in [] if options.saved else cells(options.seeds):
        store.get(cell.name(options), compute, cell, options)

    def results(*key):
        """One row of the grid: its result for each seed that is done."""
        names = (Cell(*key, seed=seed).name(options) for seed in range(options.seeds))
        return [store.done[name] for name in names if name in store.done]

    tables.print_all(results, [read_corpus(options.data, name) for name in SETS])
    figures.draw_all(results, options.figures)


if __name__ == "__main__":
    main()
