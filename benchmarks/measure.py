"""Wall time and peak memory of a command, and a way to print the results."""

import contextlib
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

SHARED = Path(__file__).parents[2] / "shared"
DATA = SHARED / "data"
ONCOLOOM = (sys.executable, "-m", "oncoloom")


@dataclass(frozen=True)
class Measured:
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


def measure(*command: object, silent: bool = False) -> Measured:
    """Run a command, sampling the summed resident memory of it and its children."""
    start = time.perf_counter()
    process = psutil.Popen(
        [str(word) for word in command], stdout=subprocess.DEVNULL if silent else None
    )
    peak = 0
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.02 if time.perf_counter() - start < 5 else 0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Measured(time.perf_counter() - start, peak / 1e9)
