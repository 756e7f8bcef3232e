"""Time netZooPy as a black box. `networks.py` runs this with netZooPy's own interpreter.

Arguments: a folder with inputs.npz, the precision, and a number of LIONESS samples. With 0
samples it times PANDA's first steps and stops. It leaves peer.npz in the folder.
"""

import contextlib
import io
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from netZooPy.lioness.lioness import Lioness
from netZooPy.panda.panda import Panda

TIMED_STEPS = 2


class StepClock(io.StringIO):
    """Notes when each step is printed, and ends the run once enough have been."""

    def __init__(self, result):
        super().__init__()
        self.result, self.times = result, []

    def write(self, text):
        if text.startswith("step"):
            self.times.append(time.perf_counter())
        if len(self.times) > TIMED_STEPS:
            np.savez(self.result, seconds=np.diff(self.times).mean())
            sys.exit()
        return len(text)


def fit(expression, prior, precision):
    # Numbered names keep the order of the arrays, whether or not netZooPy sorts them.
    genes = [f"g{n:06}" for n in range(prior.shape[1])]
    tfs = [f"t{n:06}" for n in range(prior.shape[0])]
    rows, columns = np.nonzero((prior != 0) | (np.arange(len(genes)) == 0))
    motif = pd.DataFrame({0: np.take(tfs, rows), 1: np.take(genes, columns)})
    return Panda(
        pd.DataFrame(expression.T, genes),
        motif.assign(weight=prior[rows, columns]).set_axis([0, 1, 2], axis=1),
        pd.DataFrame({0: tfs, 1: tfs, 2: 1.0}),
        precision=precision,
        save_memory=False,
        keep_expression_matrix=True,
        modeProcess="legacy",
    )


def main(folder, precision, samples):
    inputs = np.load(folder / "inputs.npz")
    expression, prior = inputs["expression"].astype(float), inputs["prior"]
    if not samples:
        with contextlib.redirect_stdout(StepClock(folder / "peer.npz")):
            fit(expression, prior, precision)
    # Saving each network and skipping the final table is netZooPy's quickest way.
    options = {"precision": precision, "ncores": 2, "save_single": True, "ignore_final": True}
    rng = np.random.default_rng(0)
    # A tiny problem starts the worker processes, so that start-up is not timed.
    tiny = fit(rng.random((8, 20)), 1.0 * (rng.random((5, 20)) < 0.3), precision)
    Lioness(tiny, save_dir=f"{folder}/tiny/", **options)
    panda = fit(expression, prior, precision)
    start = time.perf_counter()
    Lioness(panda, end=samples, save_dir=f"{folder}/lioness/", **options)
    seconds = (time.perf_counter() - start) / samples
    networks = np.array([np.load(next(folder.glob(f"lioness/lioness.{n}.*npy"))) for n in (0, 1)])
    aggregate = np.asarray(panda.panda_network, float)
    np.savez(folder / "peer.npz", seconds=seconds, deviations=networks - aggregate)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
