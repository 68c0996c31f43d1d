"""The errors that users are meant to see, and the options that their remedies name."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum, auto


class InputError(Exception):
    """Bad input or usage. The message names the cause and the remedy; commands exit with 2."""


class ToolError(Exception):
    """Another program failed. The message ends with its own words; commands exit with 1."""


class LossError(Exception):
    """Fixed point loses more accuracy than the caller allowed. Commands exit with 1."""


@contextmanager
def about_output(name: str) -> Iterator[None]:
    """Says which of a model's several outputs a refusal is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Output {name!r}: {error}") from error


class Flag(StrEnum):
    """An option, which prints as the command line spells it.

    Code below ``commands`` names options through these, so that a flag is spelled in one place.
    """

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[str]) -> str:
        return f"--{name.lower().replace('_', '-')}"

    ADC_BITS = auto()
    ARCH = auto()
    ARCH_ARGS = auto()
    AUGMENT = auto()
    BAYESIAN = auto()
    BITS = auto()
    CALIBRATE = auto()
    CAPPED_L1 = auto()
    CLOCK = auto()
    CONDUCTANCE_NOISE = auto()
    COST = auto()
    COVERAGE = auto()
    DAC_BITS = auto()
    DATA = auto()
    DEVICE = auto()
    DROP = auto()
    ENSEMBLE_LAST = auto()
    EPOCHS = auto()
    FROM = auto()
    GPU = auto()
    HEAD = auto()
    IGNORE_LABEL = auto()
    INPUT_SHAPE = auto()
    INTERVAL = auto()
    KL_WEIGHT = auto()
    L1 = auto()
    LANES = auto()
    LATENCY = auto()
    LAYER_BITS = auto()
    MEMBERS = "--M"
    MODE = auto()
    NAME = auto()
    NOISE_SEED = auto()
    NORMALIZE = auto()
    NORMS = auto()
    OOD = auto()
    OUTLIERS = auto()
    OUTPUTS = auto()
    PART = auto()
    RATIO = auto()
    RECIPE = auto()
    REJECT_ON = auto()
    RELOADABLE = auto()
    SCORES = auto()
    ROUNDS = auto()
    RTL = auto()
    SEED = auto()
    SHIFTS = auto()
    STYLE = auto()
    TARGET = auto()
    TASK = auto()
    TILE_ROWS = auto()
    TRUST = auto()
    VALIDATION = auto()
    WINDOW = auto()
