"""Train one of topmost's models on saved counts. This runs in the peers' Python, on one thread.

Arguments: a folder with counts.npz, and the settings as JSON. It leaves result.npz there, with
the topic-word weights and each row's topic distribution, and prints how long the fit took.
"""

import json
import sys
import time
from itertools import count, islice
from math import ceil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import torch
from scipy import sparse


def batches(counts, size, random):
    """Dense batches, made one at a time: topmost's own loader is slower, and holds them all."""
    for rows in np.array_split(random.permutation(counts.shape[0]), ceil(counts.shape[0] / size)):
        yield torch.from_numpy(counts[rows].toarray())


def import_topmost():
    """It imports torchvision only to download data, and torchvision often doesn't fit torch."""
    sys.modules["torchvision.datasets.utils"] = Mock()
    import topmost

    return topmost


def fit(topmost, counts, model, topics, hidden, batch, rate, steps, kl_weight=1):
    network = getattr(topmost, model)(counts.shape[1], topics, en_units=hidden)
    for layer in network.modules():
        # ProdLDA's running statistics move by .001 a step, so a short run would leave them unset.
        if isinstance(layer, torch.nn.BatchNorm1d):
            layer.momentum = max(layer.momentum, 0.02)
    if kl_weight != 1:
        # Only the reconstruction term reads the counts, so this scales the KL term alone.
        whole = network.loss_function
        network.loss_function = lambda rows, *rest: kl_weight * whole(rows / kl_weight, *rest)
    optimiser, random = torch.optim.Adam(network.parameters(), rate), np.random.default_rng(0)
    for rows in islice((rows for _ in count() for rows in batches(counts, batch, random)), steps):
        loss = network(rows)["loss"]
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return network.eval()


def main():
    folder, settings = Path(sys.argv[1]), json.loads(sys.argv[2])
    counts = sparse.csr_array(sparse.load_npz(folder / "counts.npz"))
    topmost = import_topmost()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    wall, cpu = time.perf_counter(), time.process_time()
    network = fit(topmost, counts, **settings)
    with torch.no_grad():
        theta = [
            network.get_theta(torch.from_numpy(counts[start : start + 500].toarray()))
            for start in range(0, counts.shape[0], 500)
        ]
    print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu]))
    np.savez(folder / "result.npz", beta=network.get_beta().detach(), theta=np.vstack(theta))


if __name__ == "__main__":
    main()
