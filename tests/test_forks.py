import subprocess
import sys

import pytest

PROGRAM = """
import multiprocessing
import polars as pl
from gistmap import InputError, numerics

def work():
    try:
        numerics.check_fork()
    except InputError as error:
        print(error)
    else:
        print("worked on", pl.DataFrame({"a": [0, 1], "b": [0, 1]})[[1, 0]].height, "rows")

%s
child = multiprocessing.get_context("fork").Process(target=work)
child.start()
child.join()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows doesn't fork")
@pytest.mark.parametrize(("before", "said"), [("work()", "Spawn your"), ("", "worked on 2 rows")])
def test_a_forked_worker_works_or_is_told_to_spawn(before, said):
    command = [sys.executable, "-u", "-c", PROGRAM % before]
    printed = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert said in printed.stdout.splitlines()[-1]
