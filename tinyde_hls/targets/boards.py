"""The boards that `bitstream` builds for. docs/bitstream.md says how to add one."""

from dataclasses import dataclass

from tinyde_hls.targets.devices import Device, parse_device


@dataclass(frozen=True, kw_only=True)
class Board:
    """One with an ECP5, a serial port and SDR SDRAM. Pins have their names in LiteX-Boards."""

    name: str
    device: str  # as --device takes it
    part: str  # as nextpnr's options
    platform: str  # a module of litex_boards.platforms
    platform_options: dict[str, str]
    reset_pin: str  # high while its button is pressed
    high_pins: tuple[str, ...]
    sdram: str  # a class of litedram.modules
    sdram_bytes: int
    loader: str  # its name in openFPGALoader
    baud: int = 3_000_000

    @property
    def chip(self) -> Device:
        return parse_device(self.device)


BOARDS = {
    board.name: board
    for board in (
        Board(
            name="ulx3s-85f",
            device="ecp5-85k",
            part="--85k --package CABGA381 --speed 6",
            platform="radiona_ulx3s",
            platform_options={"device": "LFE5U-85F"},
            reset_pin="rst",
            high_pins=("wifi_gpio0",),  # or else the ESP32 may restart the board
            sdram="MT48LC16M16",
            sdram_bytes=32 << 20,
            loader="ulx3s",
        ),
    )
}
