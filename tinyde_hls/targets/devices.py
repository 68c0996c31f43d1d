"""The devices and budgets that a design can be fitted to."""

import re
from dataclasses import astuple, dataclass, replace

from tinyde_hls.errors import Flag, InputError
from tinyde_hls.targets.area import RESOURCES, Area
from tinyde_hls.targets.families import ECP5, FAMILIES, XC7, XCUP, Family

_MEMORY_BYTES = {XC7.name: 8, XCUP.name: 32, ECP5.name: 2}
_ULTRA_RAMS = {"kv260": 64, "zcu104": 96}


@dataclass(frozen=True)
class Device:
    name: str
    family: Family
    budget: Area

    @property
    def memory_bytes(self) -> int:
        """What a tiled design is taken to move in a cycle, to and from the board's DRAM."""
        return _MEMORY_BYTES[self.family.name]

    @property
    def ultra_rams(self) -> int:
        return _ULTRA_RAMS.get(self.name.split(",")[0], 0)

    @property
    def prices(self) -> Area:
        """Each resource costs by its share of the device."""
        lut, ff, dsp, bram18 = (self.budget.lut / max(n, 1) for n in astuple(self.budget))
        return Area(lut, ff / 2, dsp, bram18)

    def at(self, clock_mhz: float | None) -> "Device":
        return replace(self, family=replace(self.family, clock_mhz=clock_mhz))


DEVICES = {
    device.name: device
    for device in (
        Device("pynq-z2", XC7, Area(53_200, 106_400, 220, 280)),
        Device("ecp5-85k", ECP5, Area(83_640, 83_640, 156, 208)),
        Device("kv260", XCUP, Area(117_120, 234_240, 1_248, 288)),
        Device(
            "zcu104", replace(XCUP, part="xczu7ev-ffvc1156-2-e"), Area(230_400, 460_800, 1_728, 624)
        ),
    )
}


def parse_device(text: str) -> Device:
    """A device or a family, and then any limits: "pynq-z2,dsp=100" or "xc7,lut=9000,dsp=40,..."."""
    cleaned = re.sub(r"\s*=\s*", "=", text.strip().lower())
    base, *limits = re.split(r"[\s,;]+", cleaned.strip(",;"))
    base = base.replace("_", "-")
    budget: dict[str, float] = {}
    for limit in limits:
        found = re.fullmatch(rf"({'|'.join(RESOURCES)})s?=([0-9]{{1,9}})", limit)
        if not found or found[1] in budget:
            raise _unknown(text, f"{limit!r} is not a new limit such as lut=20000")
        budget[found[1]] = int(found[2])
    if base in DEVICES:
        family, area = DEVICES[base].family, replace(DEVICES[base].budget, **budget)
    elif base not in FAMILIES:
        raise _unknown(text, f"{base!r} is no device or family")
    elif missing := {"lut", "dsp", "bram18"} - budget.keys():
        raise _unknown(text, f"it has no limit for {' or '.join(sorted(missing))}")
    else:
        family, area = FAMILIES[base], Area(**{"ff": 2 * budget["lut"], **budget})
    return Device(",".join([base, *limits]), family, area)


def with_limits(device: Device, limits: dict[str, int]) -> Device | None:
    """The device with other limits; None if its part does not have so much."""
    base, *given = device.name.split(",")
    if base in DEVICES and any(n > DEVICES[base].budget.counts()[r] for r, n in limits.items()):
        return None
    kept = [limit for limit in given if not limit.startswith(tuple(limits))]
    return parse_device(",".join([base, *kept, *(f"{r}={n}" for r, n in limits.items())]))


def _unknown(text: str, fault: str) -> InputError:
    return InputError(
        f"{Flag.DEVICE} {text!r}: {fault}. Give one of {', '.join(DEVICES)}, with any limits as in "
        f"pynq-z2,dsp=100; or one of {', '.join(FAMILIES)} with all of them, as in "
        "xc7,lut=20000,dsp=90,bram18=100."
    )
