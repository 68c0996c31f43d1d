"""What the user asks of a schedule, and the refusal when no design can meet it."""

from collections.abc import Sequence
from dataclasses import dataclass

from tinyde_hls.errors import InputError
from tinyde_hls.targets.devices import Device
from tinyde_hls.targets.families import Family


@dataclass(frozen=True, kw_only=True)
class Request:
    lanes: int | None
    interval: int | None
    unrolled: bool
    device: Device | None
    all_outputs: bool
    tiled: bool = False
    latency: int | None = None
    is_rough: bool = False  # only its figures are wanted, so a slow search may stop early
    clock_mhz: float | None = None
    part: Family | None = None  # the family with the very part, if the user has named one


class Unmet(InputError):
    """Its message has only the cause. schedule/advice.py finds the remedies, from these hints."""

    def __init__(
        self,
        cause: str,
        *,
        intervals: Sequence[int] = (),
        latency: int | None = None,
        budget: dict[str, int] | None = None,
        is_too_wide: bool = False,
    ) -> None:
        super().__init__(cause)
        self.intervals = intervals  # longer ones, at which some layer's folding changes
        self.latency = latency  # the shortest that is in reach
        self.budget = budget or {}  # what the closest design needs of each resource that it lacks
        self.is_too_wide = is_too_wide  # a stream word, which fewer bits or members make narrower
