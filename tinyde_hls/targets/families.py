"""The FPGA families, which differ in their multipliers and memories."""

from dataclasses import dataclass

from tinyde_hls.errors import Flag, InputError

DSP_NARROW_BITS = 18
_DEFAULT_MHZ = 100
_LEAST_MHZ, _MOST_MHZ = 1, 1000
_DEEPEST_AMD_MHZ, _DEEPEST_ECP5_MHZ = 200, 130  # what the deep pipelines are made for
USUAL_LOGIC_NS = 4.2  # of an AMD design without a clock
_LOGIC_SHARE = 0.6  # of a clock's period; the rest is for routing


@dataclass(frozen=True)
class Family:
    name: str
    dsp_wide_bits: int  # signed, like the narrow port
    part: str | None  # for the Vitis project files
    clock_mhz: float | None = None  # what the pipelines are to be deep enough for, if one was asked
    has_short_loops: bool = False  # recurrent ones, whose depth sets the interval

    @property
    def is_ecp5(self) -> bool:
        return self.name == "ecp5"

    @property
    def constrained_mhz(self) -> float:
        """The clock of the project files."""
        return self.clock_mhz or _DEFAULT_MHZ

    @property
    def logic_ns(self) -> float:
        """The delay that logic may have between two registers of a 7-series part."""
        return _LOGIC_SHARE * 1000 / self.clock_mhz if self.clock_mhz else USUAL_LOGIC_NS

    @property
    def is_deep(self) -> bool:
        """Whether a cycle has time for only one wide adder."""
        return self.is_ecp5 or self.logic_ns < USUAL_LOGIC_NS


XC7 = Family("xc7", 25, "xc7z020clg400-1")
XCUP = Family("xcup", 27, "xck26-sfvc784-2LV-c")
ECP5 = Family("ecp5", 18, None)
FAMILIES = {family.name: family for family in (XC7, XCUP, ECP5)}


def check_clock(mhz: float | None) -> None:
    if mhz is not None and not _LEAST_MHZ <= mhz <= _MOST_MHZ:
        raise InputError(
            f"{Flag.CLOCK} is {mhz:g}; it must be from {_LEAST_MHZ} to {_MOST_MHZ}, in MHz."
        )


def clock_warning(family: Family) -> str | None:
    most = _DEEPEST_ECP5_MHZ if family.is_ecp5 else _DEEPEST_AMD_MHZ
    if family.clock_mhz is None or family.clock_mhz <= most:
        return None
    return (
        f"{Flag.CLOCK} {family.clock_mhz:g} is beyond the {most} MHz that the deepest pipelines "
        f"are made for on {family.name}, so the design may miss it. Check its timing after "
        f"routing, or use {Flag.CLOCK} {most}."
    )
