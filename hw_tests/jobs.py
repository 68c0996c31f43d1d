"""What a bench is told: it runs in the simulator's process, and knows nothing else."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from tinyde_hls.ir.arrays import Array

JOB_VARIABLE = "TDE_JOB"


@dataclass(frozen=True, eq=False)
class DesignJob:
    """Frames and results are rows of TDATA bytes."""

    frames: Array
    results: Array
    short_bytes: int  # where to cut the first frame; 0 if it has a single beat
    short_result: Array
    long_result: Array  # of the first frame, with its TLAST late
    interval: int
    patience: int


def write_job(job: DesignJob, path: Path) -> None:
    np.savez(path, **asdict(job))


def read_job() -> DesignJob:
    with np.load(os.environ[JOB_VARIABLE]) as arrays:
        return DesignJob(**{name: a if a.ndim else a.item() for name, a in arrays.items()})
