"""The clock rate of tiled designs: Yosys's logic delay on xc7, and nextpnr's rate on an ECP5-85K.

    python benchmarks/tiled_timing.py [CASE...]

The networks are those of tiled.py. An ECP5 design is placed and routed once for each seed.
Figures are kept in benchmarks/out, and are not measured again.
"""

import argparse
import json

from measuring import OUT
from tiled import CASES, Case, write_model
from timing import logic_delay, routed

from tinyde_hls.nn.zoo import ZOO

# Each with its --clock, and what measures it.
TIMED = {
    "resnet56-200": (CASES["resnet56-m5"], 200, logic_delay),
    "resnet56": (CASES["resnet56-m5"], None, logic_delay),
    "resnet20-ecp5": (Case(ZOO["resnet20"], 1, "ecp5-85k"), None, routed),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(TIMED))
    OUT.mkdir(exist_ok=True)
    for name in parser.parse_args().cases or TIMED:
        (case, clock, measure), model = TIMED[name], OUT / f"tiled-timing-{name}.pt"
        write_model(case, model)
        figures = measure(model.stem, model, style="tiled", bits=8, device=case.device, clock=clock)
        print(json.dumps({name: figures}), flush=True)


if __name__ == "__main__":
    main()
