import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from gistmap.numerics import by_blocks, serial_blas, steady_product, thread_count


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_stays_serial_until_its_last_user_is_done():
    """Two threads of a server may leave in the order in which they entered."""
    first, second = serial_blas(), serial_blas()
    with serial_blas():
        pass
    with threadpool_limits(2, "blas"):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == {2}


def test_threads_change_no_block():
    rows, matrix = np.random.default_rng(0).normal(size=(2, 3000, 40)).astype(np.float32)
    found = []
    for threads in (1, 3):
        with serial_blas(threads):
            found.append(by_blocks(lambda part: steady_product(rows[part], matrix[:300].T), 3000))
    assert np.array_equal(*found)
    assert np.allclose(found[0], rows @ matrix[:300].T, atol=1e-4)


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
        ({}, 64),
    ],
)
def test_threads_keep_to_a_containers_quota(tmp_path, monkeypatch, files, threads):
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    monkeypatch.setattr("gistmap.numerics._CGROUP", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert (thread_count(None), thread_count(5)) == (threads, 5)
