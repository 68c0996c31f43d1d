"""The Verilog between two stages: a stream's FIFO, register slice and valve, and their nets."""

from dataclasses import dataclass

from tinyde_hls.kernels.common.unit import Unit
from tinyde_hls.schedule.records import Run, Schedule, Stage, Stream

_CLOCKING = {"clk": "ap_clk", "rst_n": "ap_rst_n"}
Nets = dict[str, str]  # by signal, or by port


@dataclass(frozen=True)
class Link:
    name: str
    unit: Unit
    ports: Nets


@dataclass(frozen=True)
class Approach:
    """The way of a stream to its reader."""

    links: list[Link]
    flags: list[str]  # the one-bit nets that it adds
    data: str | None  # the net that it adds for the words
    nets: Nets  # those of the reader


class Links:
    def __init__(self, schedule: Schedule) -> None:
        self._schedule, runs = schedule, schedule.runs
        self._by_stage = {run.name: run for run in runs}
        self._by_start = {run.start: run for run in runs}
        self._by_stream = {name: run for run in runs for name in run.streams}

    def run_from(self, stage: Stage) -> Run | None:
        return self._by_stage.get(stage.name)

    def is_free(self, stream: Stream) -> bool:
        return stream.name in self._by_stream

    def ports(self, stage: Stage) -> Nets:
        ports = dict(_CLOCKING)
        for port, stream in stage.inputs.items():
            ports |= _port(port, self.approach(stream).nets)
        for port, stream in stage.outputs.items():
            ports |= _port(port, _nets(stream.name))
        if (run := self.run_from(stage)) and run.valve is None:
            ports["out_ready"] = f"{run.name}_room"
        return ports

    def approach(self, stream: Stream) -> Approach:
        name, run = stream.name, self._by_stream.get(stream.name)
        nets, links, flags, data = _nets(name), [], [], None
        is_within = run is not None and name != run.streams[-1]
        if run:
            nets["ready"] = f"unused_{name}_ready" if is_within else f"{run.name}_room"
            flags += [nets["ready"]] * is_within
        if unit := self._schedule.link(name):
            queued = _nets(f"{name}_queued")
            ports = _CLOCKING | _port("in", nets) | _port("out", queued)
            if is_within:
                ports["out_ready"], queued["ready"] = "1'b1", f"unused_{name}_queued_ready"
            links.append(Link(f"{name}_{unit.module}", unit, ports))
            flags += [queued["valid"], queued["ready"]]
            nets, data = queued, queued["data"]
        if (started := self._by_start.get(name)) and started.valve:
            offered = {signal: nets[signal] for signal in ("valid", "ready")}
            admitted = {signal: f"{name}_admitted_{signal}" for signal in offered}
            ports = _CLOCKING | {"room": f"{started.name}_room"}
            ports |= _port("in", offered) | _port("out", admitted)
            links.append(Link(f"{name}_valve", started.valve, ports))
            flags += admitted.values()
            nets = nets | admitted
        return Approach(links, flags, data, nets)


def _nets(stem: str) -> Nets:
    if stem in ("x", "y"):
        return {s: f"{stem}_T{s.upper()}" for s in ("valid", "ready", "data", "last")}
    return {signal: f"{stem}_{signal}" for signal in ("valid", "ready", "data")}


def _port(port: str, nets: Nets) -> Nets:
    return {f"{port}_{signal}": net for signal, net in nets.items()}
