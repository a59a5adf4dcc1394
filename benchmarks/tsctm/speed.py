"""Time TSCTM against topmost's on googlenews at K = 50, with one thread each.

topmost trains for 200 epochs with the authors' settings, on the same counts. That takes minutes,
so its result is kept: delete benchmarks/results/tsctm-speed.jsonl to measure it again.
"""

import sys
from math import ceil

from benchmarks.common import Cells, parser, print_table, run_process
from benchmarks.tsctm.corpora import read_corpus
from benchmarks.tsctm.measures import quality
from benchmarks.tsctm.runs import ONE_THREAD, cost_of, fit_peer

OURS = """
import json, sys, time
from pathlib import Path
from benchmarks.common import read_columns
from gistmap import TSCTM

texts = read_columns(Path(sys.argv[1]), "googlenews")["text"]
wall, cpu = time.perf_counter(), time.process_time()
TSCTM(50, schedule=sys.argv[2], n_jobs=1).fit(texts)
print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu]))
"""


def time_peer(options):
    corpus = read_corpus(options.data, "googlenews")
    steps = 200 * ceil(len(corpus.kept) / 128)
    settings = {"topics": 50, "hidden": 100, "batch": 128, "rate": 0.002, "steps": steps}
    fit, cost = fit_peer(options.peers, corpus, [], model="TSCTM", **settings)
    return cost | quality(corpus, fit)


def main():
    options = parser(__doc__).parse_args()
    costs = {
        schedule: cost_of(
            run_process([sys.executable, "-c", OURS, options.data, schedule], ONE_THREAD)
        )
        for schedule in ("paper", "fast")
    }
    peer = Cells("tsctm-speed").get("topmost", time_peer, options)
    print_table(
        ["Fit", "CPU s", "Times as fast", "Wall s", "Times as fast", "CPU s with imports", "MB"],
        [
            [
                name,
                *(
                    f"{figure:.1f}"
                    for clock in ("cpu", "seconds")
                    for figure in (cost[clock], peer[clock] / cost[clock])
                ),
                f"{cost['process_cpu']:.1f}",
                round(cost["mb"]),
            ]
            for name, cost in {"topmost": peer, **costs}.items()
        ],
    )


if __name__ == "__main__":
    main()
