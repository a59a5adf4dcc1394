"""Run a gistmap command, then print the seconds of each of its stages as JSON."""

import json
import logging
import time
from collections import Counter

from gistmap.cli import start as run_command


class Stages(logging.Handler):
    def __init__(self):
        super().__init__()
        self._finished = []

    def emit(self, record):
        if record.levelno == logging.DEBUG:
            name, seconds = record.args
            self._finished.append((name, time.perf_counter() - seconds, seconds))

    def totals(self):
        """A stage ends after those inside it, and their time doesn't count as its own."""
        totals, outermost = Counter(), []
        for name, start, seconds in self._finished:
            totals[name] += seconds
            while outermost and outermost[-1][0] >= start - 1e-4:
                totals[name] -= outermost.pop()[1]
            outermost.append((start, seconds))
        return totals


if __name__ == "__main__":
    stages, log = Stages(), logging.getLogger("gistmap")
    log.setLevel(logging.DEBUG)
    log.addHandler(stages)
    try:
        run_command()
    finally:
        print(json.dumps(stages.totals()))
