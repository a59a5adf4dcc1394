"""Threads, and array helpers whose results don't depend on the thread count or the batch."""

import os
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gistmap.feedback import InputError, check_count

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
T = TypeVar("T")
R = TypeVar("R")

ROWS_A_BLOCK = 1024
_CGROUP = Path("/sys/fs/cgroup")
# A new thread starts from the default, so work that is already spread isn't spread again.
_THREADS = ContextVar("threads", default=1)
# BLAS's limit is the whole process's. Each user lists it here, and the last to leave lifts it.
_LIMITS: list[Any] = []
_LIMITING = threading.Lock()
_IMPORTED_BY = os.getpid()
_PATIENCE = 5


def kernel(function: T) -> T:
    """Compile a function with Numba on first use, keep it on disk, and let it release the GIL.

    Never add `fastmath`: with it, a kernel rounds one way when fresh and another way from disk.
    """
    import numba

    try:
        # Numba unpickles a cached kernel's types before it sees that the source has changed, and
        # fails if an upgrade renamed one. So each version of a file gets cache files of its own.
        named = cast(FunctionType, function)
        named.__qualname__ += f"_{zlib.crc32(Path(named.__code__.co_filename).read_bytes()):08x}"
        return cast(T, numba.njit(cache=True, nogil=True)(function))
    except (OSError, RuntimeError):
        # Neither the package's folder nor the home can be written to, so each run compiles.
        return cast(T, numba.njit(nogil=True)(function))


def thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs`: None and -1 mean every core that this process may use."""
    if n_jobs is None or n_jobs == -1:
        affinity = getattr(os, "sched_getaffinity", None)
        cores = len(affinity(0)) if affinity else os.cpu_count() or 1
        return min(cores, _cpu_quota() or cores)
    return check_count("n_jobs", n_jobs)


def _cpu_quota() -> int | None:
    """A container's share in cores, by either version of cgroups. joblib is slow to import."""
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        # No limit is written as "max" or as -1.
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join((_CGROUP / f).read_text() for f in files).split())
            return -(-quota // period) if quota > 0 else None
    return None


@cache
def _thread_pools() -> Any:
    # SciPy brings a BLAS of its own, and the controller only sees libraries already loaded.
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def serial_blas(threads: int | None = None) -> Iterator[None]:
    """Hold BLAS to one thread, since its rounding changes with the way it splits the work.

    `map_blocks` and `by_blocks`, whose split is fixed, use the `threads` instead. Give those only
    where their work is thread-safe: an encoder and its `TextVectors` aren't.
    """
    with _LIMITING:
        _LIMITS.append(_LIMITS[0] if _LIMITS else _thread_pools().limit(limits=1))
    token = _THREADS.set(threads or _THREADS.get())
    try:
        yield
    finally:
        _THREADS.reset(token)
        with _LIMITING:
            limit = _LIMITS.pop()
            if not _LIMITS:
                limit.restore_original_limits()


def map_threads(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Apply `work` on several threads, and yield the results in order."""
    if threads == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(work, items)
    finally:
        # Without cancelling, Ctrl-C would wait for all the queued work.
        pool.shutdown(cancel_futures=True)


def blocks(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def map_blocks(work: Callable[[slice], object], parts: list[slice]) -> None:
    """Do the `work` for each part, on the threads that `serial_blas` was given."""
    list(map_threads(work, parts, min(_THREADS.get(), len(parts) or 1)))


def by_blocks(work: Callable[[slice], NDArray[Any]], length: int) -> NDArray[Any]:
    """Work out an array a block of rows at a time, so that the temporary arrays stay small."""
    first = work(slice(0, ROWS_A_BLOCK))
    whole = np.empty((length, *first.shape[1:]), first.dtype)
    whole[:ROWS_A_BLOCK] = first[:length]
    map_blocks(lambda part: np.copyto(whole[part], work(part)), blocks(length, ROWS_A_BLOCK)[1:])
    return whole


def steady_product(rows: Floats, matrix: Floats) -> Floats:
    """Compute `rows @ matrix` so that each row's result is the same in any batch.

    A matrix product rounds by the operands' shapes, and on some processors by a row's position.
    Multiplying one row at a time avoids both, and strips of columns that fit the processor's
    cache keep that fast. Call this under `serial_blas`.
    """
    alone = np.ascontiguousarray(rows, matrix.dtype)[:, None]
    product = np.empty((len(rows), 1, matrix.shape[1]), matrix.dtype)

    def multiply(part: slice) -> None:
        for strip in blocks(matrix.shape[1], 256):
            np.matmul(alone[part], matrix[:, strip], out=product[part, :, strip])

    map_blocks(multiply, blocks(len(rows), ROWS_A_BLOCK // 4))
    return product[:, 0]


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Numba compiles apart for read-only arrays, which a loaded index has. This saves that."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


def unit_rows(rows: Floats) -> Floats:
    """Scale each row to length 1. A zero row stays zero."""
    lengths = np.sqrt(np.square(rows).sum(axis=-1, keepdims=True))
    return rows / np.where(lengths > 0, lengths, 1)


def row_dots(left: Floats, right: Floats) -> Floats:
    return np.einsum("ij,ij->i", left, right)


def column_dots(left: Floats, right: Floats) -> Floats:
    return np.einsum("ij,ij->j", left, right)


def softmax(scores: Floats) -> Floats:
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def largest(values: Floats, count: int) -> Ints:
    """Positions of the `count` largest values, best first; the earlier position wins a tie."""
    if count >= len(values):
        return np.argsort(-values, kind="stable")
    candidates = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return candidates[np.argsort(-values[candidates], kind="stable")[:count]]


def varied(vectors: Floats, centroid: Floats, count: int) -> Ints:
    """Some typical rows that aren't paraphrases of one another (maximal marginal relevance)."""
    typical = vectors @ centroid
    # The least typical half would offer variety, but often by being off the subject.
    candidates = largest(typical, min(40, max(count, len(typical) // 2)))
    typical, overlap = typical[candidates], np.zeros(len(candidates))
    chosen = []
    for _ in range(min(count, len(candidates))):
        best = candidates[(typical - 0.6 * overlap).argmax()]
        chosen.append(best)
        overlap = np.maximum(overlap, vectors[candidates] @ vectors[best])
        overlap[candidates == best] = np.inf
    return np.array(chosen, int)


def group_sums(rows: Any, groups: Ints, count: int | None = None) -> Any:
    """Add up the rows, dense or sparse, of each group. Rows of a negative group are left out."""
    from scipy import sparse

    kept = groups >= 0
    shape = (groups.max(initial=-1) + 1 if count is None else count, len(groups))
    entries = np.ones(kept.sum(), rows.dtype), groups[kept], np.append(0, kept.cumsum())
    members = sparse.csc_array(entries, shape)
    return (members.tocsr() if sparse.issparse(rows) else members) @ rows


def group_means(rows: Floats, groups: Ints, count: int | None = None) -> Floats:
    sums = group_sums(rows, groups, count)
    sizes = np.bincount(groups[groups >= 0], minlength=len(sums))
    return sums / np.maximum(sizes, 1)[:, None].astype(rows.dtype)


def group_members(groups: Ints, count: int) -> list[Ints]:
    """The positions of each group's members, in order."""
    order = np.argsort(groups, kind="stable")
    bounds = np.searchsorted(groups[order], np.arange(count + 1))
    return [order[start:end] for start, end in pairwise(bounds)]


def renumbered(groups: Ints) -> Ints:
    """The same groups, numbered from 0 without holes."""
    return np.unique(groups, return_inverse=True)[1]


def main_directions(matrix: Any, rank: int, seed: int = 0) -> tuple[Floats, Floats]:
    """Truncated SVD of a sparse or dense matrix: V (columns × rank), and the singular values.

    This is Halko et al.'s randomised SVD. Importing scikit-learn's would add a second to a run.
    """
    from scipy import linalg

    rank, is_wide = min(rank, *matrix.shape), matrix.shape[0] < matrix.shape[1]
    if rank == 0:
        return np.zeros((matrix.shape[1], 0), np.float32), np.zeros(0, np.float32)
    tall = matrix.T if is_wide else matrix
    basis = np.random.RandomState(seed).normal(size=(tall.shape[1], rank + 10)).astype(tall.dtype)
    for side in [tall, tall.T] * 3:
        basis = linalg.lu(side @ basis, permute_l=True)[0]
    basis = linalg.qr(tall @ basis, mode="economic")[0]
    left, strengths, right = linalg.svd(basis.T @ tall, full_matrices=False)
    directions = basis @ left[:, :rank] if is_wide else right[:rank].T
    return np.ascontiguousarray(directions, np.float32), strengths[:rank].astype(np.float32)


def check_fork() -> None:
    if os.getpid() != _IMPORTED_BY and not _polars_answers(os.getpid()):
        raise InputError(
            "This process was forked from one that had used Polars, whose threads don't survive a "
            'fork. Spawn your workers instead, as with multiprocessing.get_context("spawn").'
        )


@cache
def _polars_answers(process: int) -> bool:
    """A fork from before its threads started is harmless, and only trying tells which this is."""
    frame = pl.DataFrame({"a": [0, 1], "b": [0, 1]})
    probe = threading.Thread(target=lambda: frame[[1, 0]], daemon=True)
    probe.start()
    probe.join(_PATIENCE)
    return not probe.is_alive()
