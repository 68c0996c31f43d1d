"""Between codes and the bytes of TDATA beats, one row of bytes for each frame."""

import numpy as np

from tinyde_hls.ir.arrays import Array, Codes
from tinyde_hls.schedule.records import InputPort, OutputPort

REJECT_BIT, BAD_FRAME_BIT = 0, 1


def pack_frames(port: InputPort, codes: Codes) -> Array:
    slots = np.zeros((len(codes), port.beats, port.slots_per_beat), f"<i{port.slot_bits // 8}")
    slots[..., : port.codes_per_beat] = codes.reshape(len(codes), port.beats, -1)
    return slots.reshape(len(codes), -1).view(np.uint8)


def pack_results(port: OutputPort, outputs: dict[str, Codes], *, bad_frame: bool = False) -> Array:
    """What the kernel must send for these codes, spare slots and status included."""
    count = len(outputs["mean"])
    slots = np.zeros((count, port.beats * port.slots_per_beat), f"<i{port.slot_bits // 8}")
    for name in port.slots:
        codes = outputs[name]
        slots[:, port.places(name)] = codes.swapaxes(0, 1) if name == "members" else codes
    slots[:, port.status_slot] = bad_frame << BAD_FRAME_BIT | outputs.get("reject", 0) << REJECT_BIT
    return slots.view(np.uint8)


def unpack_results(port: OutputPort, results: Array, *, rejects: bool) -> dict[str, Codes]:
    slots = result_slots(port, results)
    outputs = {name: slots[:, port.places(name)] for name in port.slots}
    if "members" in outputs:
        outputs["members"] = outputs["members"].swapaxes(0, 1)
    if rejects:
        outputs["reject"] = slots[:, port.status_slot] >> REJECT_BIT & 1
    return outputs


def result_slots(port: OutputPort, results: Array) -> Codes:
    return results.view(f"<i{port.slot_bits // 8}").astype(np.int64)
