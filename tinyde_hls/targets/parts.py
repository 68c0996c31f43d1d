"""AMD's part names, such as xc7z020clg400-1, and the family of each."""

import re
from dataclasses import replace

from tinyde_hls.errors import Flag, InputError
from tinyde_hls.targets.devices import DEVICES, Device
from tinyde_hls.targets.families import XC7, XCUP, Family

# The die, its package and its speed grade. UltraScale has the multiplier of UltraScale+.
_PATTERNS = {
    XC7: r"(?P<die>x[caq]7(?:[aksz]|v[xh]?)\d+[ts]?)[il]?-?[a-z]{2,4}\d{3,4}-\d[a-z]{0,2}",
    XCUP: r"(?P<die>x[caq](?:[aksvz]?u|k)\d+[a-z]{0,3})(?:_[a-z]+)?-[a-z]{3,4}\d{3,4}"
    r"-\d[a-z]{0,3}(?:-[a-z])?(?:-es\d)?",
}


def part_family(part: str, device: Device | None) -> Family:
    """The family, with ``part`` as its part. Refuses a part that ``device`` cannot be."""
    family, die = _parsed(part)
    if device and device.family.name != family.name:
        raise InputError(
            f"{Flag.PART} {part} is of the family {family.name}, and {Flag.DEVICE} {device.name} "
            f"of {device.family.name}. Drop one of them."
        )
    if device and device.name.split(",")[0] in DEVICES:
        own = _parsed(str(device.family.part))[1]
        if own != die:
            raise InputError(
                f"{Flag.DEVICE} {device.name} has the resources of an {own}, and {Flag.PART} is an "
                f"{die}. Give that part's own, as in {Flag.DEVICE} "
                f"{family.name},lut=20000,dsp=90,bram18=100."
            )
    return replace(family, part=part)


def _parsed(part: str) -> tuple[Family, str]:
    for family, pattern in _PATTERNS.items():
        if found := re.fullmatch(pattern, part, re.IGNORECASE | re.ASCII):
            return family, found["die"].lower()
    raise InputError(
        f"{Flag.PART} {part[:80]!r} is no 7-series, UltraScale or UltraScale+ part. Give it as "
        f"Vivado does, with its package and speed grade: {XC7.part} or {XCUP.part}."
    )
