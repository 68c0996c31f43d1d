"""Says when a fitted design leaves no DSPs or block RAM for the rest of a system."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from tinyde_hls.errors import Flag, InputError
from tinyde_hls.schedule.area import design_area
from tinyde_hls.schedule.records import Schedule
from tinyde_hls.schedule.request import Request
from tinyde_hls.targets.area import RESOURCE_NAMES
from tinyde_hls.targets.devices import DEVICES, with_limits

_FULL_SHARE = 0.95  # of a part's blocks; what a larger share leaves is of little use
_TRIED_SHARE = 0.9


def margin_advice(plan: Callable[[Request], Schedule], request: Request, taken: Schedule) -> str:
    """With what a margin would cost, which is tried on the estimates. Empty if there is one.

    A limit that the user has set is their own margin, and a family has no part to share.
    """
    device = request.device
    if device is None or (part := DEVICES.get(device.name.split(",")[0])) is None:
        return ""
    used, whole = design_area(taken).counts(), part.budget.counts()
    full = [
        name
        for name in ("dsp", "bram18")
        if used[name] > _FULL_SHARE * whole[name] and f",{name}" not in device.name
    ]
    if not full:
        return ""
    limits = {name: int(_TRIED_SHARE * whole[name]) for name in full}
    smaller = with_limits(device, limits)
    assert smaller is not None
    smaller = replace(smaller, family=device.family)  # which may be that of --part

    def listed(counts: dict[str, int]) -> str:
        return " and ".join(
            f"{whole[name] - counts[name]:,} {RESOURCE_NAMES[name]}" for name in full
        )

    fact = f"It leaves {listed(used)} of the {part.name} for the rest of your system."
    for interval in dict.fromkeys((request.interval, None)):
        with suppress(InputError):
            other = plan(replace(request, device=smaller, interval=interval, is_rough=True))
            area = design_area(other).counts()
            dropped = f" without {Flag.INTERVAL}" * (interval != request.interval)
            pace = f"an input about every {other.interval:,} cycles instead of {taken.interval:,}"
            if other.interval == taken.interval:
                pace = "the same interval"
            return (
                f"{fact} {Flag.DEVICE} {smaller.name}{dropped} leaves {listed(area)}, with {pace}, "
                f"and {area['lut']:,} LUTs instead of {used['lut']:,}."
            )
    return f"{fact} No such design fits {Flag.DEVICE} {smaller.name}."
