"""The commands' arguments. Each is stored under the name that its Python function takes."""

import argparse
import json
import re
from importlib.metadata import version
from typing import Any, NoReturn

from tinyde_hls.errors import InputError


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today could clash with a later option. An option that is not
        # given is left out, so that the defaults stand once, in the Python functions.
        super().__init__(allow_abbrev=False, argument_default=argparse.SUPPRESS, **settings)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="tinyde-hls",
        description="Compiles Tiny Deep Ensembles to bit-exact Vitis HLS C++ and Verilog.",
        epilog="Exit status: 0 success, 1 a check or a tool failed, 2 bad input or usage.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('tinyde-hls')}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary, add_arguments in (
        ("train", "train an ensemble and write its checkpoint", _train),
        ("prune", "remove whole filters from a trained model", _prune),
        ("explore", "sweep a model's ensembles and designs, beside the plain network", _explore),
        ("generate", "compile a model to C++ and Verilog", _generate),
        ("retune", "make a reloadable design's table image from a retrained model", _retune),
        ("predict", "run a design or a model on data", _predict),
        ("verify", "check the C++ and the Verilog against the golden model", _verify),
        ("report", "compare float with fixed point", _report),
        ("compare", "set designs side by side, and fail on a regression", _compare),
        ("search-bits", "find each layer's narrowest width within a loss", _search_bits),
        ("synth", "measure area with Yosys, and an ECP5's clock rate with nextpnr", _synth),
        (
            "bitstream",
            "build a bitstream for a board, with a serial port for the driver",
            _bitstream,
        ),
        ("export", "write an ensemble and its uncertainty head as ONNX", _export),
        ("demo", "train, generate, verify and report on scikit-learn's digits", _demo),
        ("doctor", "look for the external tools", _doctor),
    ):
        description = f"{summary[0].upper()}{summary[1:]}."
        add_arguments(commands.add_parser(name, help=summary, description=description))
    return parser


def _train(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _data(parser, "labelled training data", required=True)
    add("--from", dest="source", nargs="+", metavar="MODEL", help="start from this model")
    add("--M", dest="members", type=int, required=True, metavar="N", help="number of members")
    add("-o", "--output", required=True, metavar="FILE", help="the checkpoint to write")
    add("--mode", choices=("single-shot", "two-phase", "norms"), help="default: single-shot")
    add("--ensemble-last", type=int, metavar="K", help="members differ only in the last K norms")
    _cost(parser)
    unseen = "labelled rows that the model has never seen, to calibrate and measure on"
    add("--validation", nargs="+", action="extend", metavar="F", help=unseen)
    add("--bayesian", action="store_true", help="Gaussian weights, with --M samples as members")
    _recipe(parser)
    add("--resume", action="store_true", help="keep the state of each epoch, and go on from it")
    add("--epochs", type=int, metavar="N", help="default: chosen from the size of the data")
    add("--window", type=int, metavar="STEPS", help="forecast a CSV time series from so many steps")
    dropped = "columns that are no features, such as an index: names, or numbers from 1"
    add("--drop", nargs="+", action="extend", metavar="COLUMN", help=dropped)
    add("--ignore-label", type=int, metavar="N", help="pixels that segmentation leaves out")
    add("--bits", type=int, metavar="N", help="fine-tune --from with the rounding of this width")
    _layer_bits(parser)
    add("--bootstrap", action="store_true", help="each member draws its rows with replacement")
    kinds = "of the added members, in turn: batch, layer, instance or group"
    add("--norms", nargs="+", action="extend", metavar="KIND", help=kinds)
    _model_options(parser)


def _prune(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", nargs="+", metavar="MODEL", help="a model file, or one for each member")
    _data(parser, "labelled training data", required=True)
    add("-o", "--output", required=True, metavar="FILE", help="the checkpoint to write")
    add("--ratio", type=float, metavar="R", help="the share of parameters to remove; default: 0.5")
    add("--rounds", type=int, metavar="N", help="of penalty, cut and fine-tuning; default: 3")
    add("--epochs", type=int, metavar="N", help="of each phase; default: a third of train's")
    add("--l1", type=float, metavar="WEIGHT", help="of the penalty on all weights")
    add("--capped-l1", type=float, metavar="WEIGHT", help="of the penalty on weak filters")
    measured = "labelled data to measure each round on; default: some training rows"
    add("--validation", nargs="+", action="extend", metavar="F", help=measured)
    _foreign(parser)
    _recipe(parser)
    _model_options(parser)


def _explore(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    values: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add("model", nargs="+", metavar="MODEL", help="a model file, or one for each member")
    _data(parser, "labelled training data", required=True)
    unseen = "labelled rows that the model has never seen; default: some rows of --data"
    add("--validation", **values, metavar="F", help=unseen)
    _foreign(parser)
    add("--device", metavar="NAME", help="as for generate; designs that do not fit are left out")
    add("-o", "--output", metavar="DIR", help="for the page, models and rows; default: explore")
    add("--M", dest="members", type=int, **values, metavar="N", help="to try; default: 2 4 8")
    add(
        "--cost", type=float, **values, metavar="RATIO", help="to try; default: 1.25 and a few more"
    )
    add("--bits", type=int, **values, metavar="N", help="to try; default: generate's, 6 and 4")
    styles = "unrolled tries that too, folded never does, tiled tiles all; default: by size"
    add("--style", choices=("folded", "unrolled", "tiled"), help=styles)
    add("--epochs", type=int, metavar="N", help="of each ensemble; default: train's")
    add("--seed", type=int, metavar="N", help="of the training; default: 0")
    _model_options(parser)


def _generate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", nargs="+", metavar="MODEL", help="a model file, or one for each member")
    add("--M", dest="members", type=int, metavar="N", help="default: all the model's members")
    add("-o", "--output", metavar="DIR", help="the design folder; default: build")
    _data(parser, "inputs to calibrate on; with labels, they also train missing members")
    _cost(parser)
    widths = "of weights and activations, 2 to 16; default: 8, and more where accuracy needs it"
    add("--bits", type=int, metavar="N", help=widths)
    _layer_bits(parser)
    _limits(parser, "--max-loss", "exit with 1 past these, such as error=0.05 accuracy=0.005")
    add("--lanes", type=int, metavar="L", help="members side by side; must divide M")
    styles = "unrolled makes each weight a constant, and tiled keeps them in DRAM; default: folded"
    add("--style", choices=("folded", "unrolled", "tiled"), help=f"{styles}, if that fits")
    add("--interval", type=int, metavar="CYCLES", help="the most cycles between inputs")
    add("--latency", type=int, metavar="CYCLES", help="the most from an input to its result")
    devices = "pynq-z2, kv260, zcu104, ecp5-85k, or a budget such as xc7,lut=9000,dsp=40,bram18=50"
    add("--device", metavar="NAME", help=f"the fastest design that fits {devices}")
    add("--clock", type=float, metavar="MHZ", help="to pipeline for, and for the constraints")
    add("--part", metavar="PART", help="the AMD part for Vitis and Vivado, as in xc7a100tcsg324-1")
    add("--name", metavar="NAME", help="the prefix of all modules, symbols and memory files")
    add("--outputs", choices=("summary", "all"), help="all adds each member's raw output")
    built = "build only these, such as entropy"
    add("--scores", nargs="+", action="extend", metavar="NAME", help=built)
    add("--coverage", type=float, metavar="SHARE", help="flag all but this share of inputs")
    add("--reject-on", metavar="SCORE", help="default: the checkpoint's best score")
    add("--seed", type=int, metavar="N", help="of a Bayesian model's noise; default: its own")
    add("--reloadable", action="store_true", help="put the members' tables behind AXI4-Lite")
    _model_options(parser)


def _retune(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="the design folder")
    add(
        "model", nargs="+", metavar="MODEL", help="an ensemble; unless tiled, with the same weights"
    )
    add("-o", "--output", required=True, metavar="PATH", help="a table image, or a tiled design")
    _data(parser, "inputs to set the reject threshold on; default: the checkpoint's sample")
    add("--coverage", type=float, metavar="SHARE", help="of the reject flag; default: the design's")
    _model_options(parser)


def _predict(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", nargs="+", metavar="DIR|MODEL", help="a design folder or a model")
    _data(parser, "the inputs", required=True)
    engines = ("float", "golden", "cpp", "rtl", "cim")
    add("--engine", choices=engines, help="default: golden for a design, float for a model")
    add("-o", "--output", required=True, metavar="FILE", help="the .npz or .csv to write")
    add("--tables", metavar="FILE", help="an image from retune, to load first")
    add("--matrices", action="store_true", help="add the aleatoric and epistemic matrices")
    add = parser.add_argument_group("options of --engine cim").add_argument
    add("--dac-bits", type=int, metavar="N", help="default: an ideal converter")
    add("--adc-bits", type=int, metavar="N", help="default: an ideal converter")
    add("--tile-rows", type=int, metavar="N", help="inputs that one ADC sums; default: 128")
    add("--conductance-noise", type=float, metavar="SHARE", help="of the largest; default: 0")
    add("--noise-seed", type=int, metavar="N", help="default: 0")
    _model_options(parser)


def _verify(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="the design folder")
    _data(parser, "inputs to check; default: a few that the design keeps")
    add("--samples", type=int, metavar="N", help="the most rows of --data to use; default: 1000")
    add("--junit", metavar="FILE", help="default: DIR/verify.xml")
    add("--waves", action="store_true", help="leave a waveform in DIR/verify.vcd")
    add("--rtl", metavar="OTHER_DIR", help="check this Verilog, such as Vitis HLS made of the C++")
    add("--tables", metavar="FILE", help="an image from retune, to test the reloading with")


def _report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the design folder")
    _data(parser, "test data", required=True)
    _foreign(parser)
    changes = (
        "changed copies of the data: rotation, noise or, if empty, none; default: all that suit"
    )
    parser.add_argument("--shifts", nargs="*", metavar="NAME", help=changes)


def _compare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", metavar="DIR", help="design folders, the baseline first")
    add("-o", "--output", metavar="FILE", help="the page to write; default: compare.html")
    _data(parser, "test data; default: use the folders' last reports")
    _foreign(parser)
    _limits(parser, "--max-regression", "exit with 1 past these, such as accuracy=0.005 lut=5%%")


def _search_bits(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", nargs="+", metavar="MODEL", help="a model file, or one for each member")
    add("--M", dest="members", type=int, metavar="N", help="default: all the model's members")
    _data(parser, "labelled validation data", required=True)
    _foreign(parser)
    _limits(
        parser, "--max-loss", "default: accuracy=0.005, miou=0.005 or rmse=2%%, and auroc=0.005"
    )
    add("--bits", type=int, metavar="N", help="the widest; default: 8")
    _model_options(parser)


def _synth(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="the design folder")
    add("--family", choices=("xc7", "xcup", "ecp5"), help="default: the design's")
    add("--no-route", dest="route", action="store_false", help="skip nextpnr on an ECP5")


def _bitstream(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the design folder")
    parser.add_argument("--board", required=True, metavar="NAME", help="such as ulx3s-85f")


def _export(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", nargs="+", metavar="MODEL", help="a model file, or one for each member")
    add("-o", "--output", required=True, metavar="FILE", help="the .onnx to write")
    _model_options(parser)


def _demo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="DIR", help="default: demo")


def _doctor(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--install", action="store_true", help="get missing ones from conda-forge")


def _data(parser: argparse.ArgumentParser, purpose: str, *, required: bool = False) -> None:
    add = parser.add_argument
    described = f"{purpose} (NumPy, HDF5, CSV, Excel, Parquet, images, MNIST or CIFAR)"
    add("--data", nargs="+", action="extend", required=required, metavar="F", help=described)
    add("--target", metavar="COLUMN", help="a table's label column; default: the last")


def _recipe(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--recipe", choices=("default", "cifar"), help="cifar: 200 epochs of SGD, shifts and flips")
    add("--gpu", action="store_true", help="train on the CUDA device")
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--calibrate", type=float, metavar="SHARE", help="of rows to hold out; 0 for none")
    add("--augment", nargs="+", action="extend", metavar="NAME", help="shift, flip or noise")
    add("--outliers", type=float, metavar="WEIGHT", help="of a loss for agreeing on made-up inputs")
    add("--kl-weight", type=float, metavar="WEIGHT", help="in a Bayesian loss; default: 0.1")


def _cost(parser: argparse.ArgumentParser) -> None:
    most = "the most arithmetic, as a multiple of the plain network's, such as 1.25"
    parser.add_argument("--cost", type=float, metavar="RATIO", help=most)


def _layer_bits(parser: argparse.ArgumentParser) -> None:
    add, own = parser.add_argument, "other widths for some layers' weights and inputs"
    add("--layer-bits", type=_width, nargs="+", action="extend", metavar="LAYER=N", help=own)


def _foreign(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--ood", nargs="+", action="extend", metavar="F", help="foreign data sets")


def _limits(parser: argparse.ArgumentParser, option: str, purpose: str) -> None:
    add = parser.add_argument
    add(option, type=_limit, nargs="+", action="extend", metavar="FIGURE=LIMIT", help=purpose)


def _model_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("model options").add_argument
    add(
        "--arch",
        metavar="NAME|FILE.py:CLASS|FILE.json",
        help="a built-in architecture, your own class, or Keras's JSON",
    )
    add("--arch-args", type=_json, metavar="JSON", help="keyword arguments for the architecture")
    add("--trust", action="store_true", help="allow model files that can run code when loaded")
    add(
        "--input-shape", type=_shape, metavar="3,32,32", help="of one sample, as the model takes it"
    )
    add("--task", metavar="T", help="classification, regression or segmentation; default: inferred")
    add(
        "--head",
        type=_heads,
        help="what the outputs mean: logits, binary, multilabel, values, mean-variance or "
        "reconstruction; for several outputs, NAME=HEAD,NAME=HEAD",
    )
    add("--normalize", type=_scaling, metavar="MEAN:STD", help="the model's input scaling")


def _json(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        example = '{"hidden": 100}'
        raise argparse.ArgumentTypeError(f"{text!r} is not JSON such as '{example}'") from None


def _heads(text: str) -> str | dict[str, str]:
    if "=" not in text:
        return text
    pairs = re.findall(r"\s*(.+?)=([\w-]+)(?:,|$)", text)
    if not pairs or not text.endswith(pairs[-1][1]):
        raise argparse.ArgumentTypeError(f"{text!r} is not such as kind=logits,size=values")
    return dict(pairs)


def _shape(text: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, text.lower().strip("()[], ").replace("x", ",").split(",")))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a shape such as 3,32,32") from None


def _width(text: str) -> tuple[str, int]:
    layer, _, bits = text.rpartition("=")
    if not (layer and bits.isdecimal()):
        raise argparse.ArgumentTypeError(f"{text!r} is not LAYER=N such as conv1=6")
    return layer, int(bits)


def _limit(text: str) -> tuple[str, str]:
    figure, _, limit = text.partition("=")
    if not (figure and limit):
        raise argparse.ArgumentTypeError(f"{text!r} is not FIGURE=LIMIT such as accuracy=0.005")
    output, dot, name = figure.rpartition(".")
    return output + dot + name.lower(), limit


def _scaling(text: str) -> tuple[list[float], list[float]]:
    try:
        mean, std = ([float(value) for value in part.split(",")] for part in text.split(":"))
    except ValueError:
        examples = "0.13:0.31 or 0.49,0.48,0.45:0.25,0.24,0.26"
        raise argparse.ArgumentTypeError(f"{text!r} is not MEAN:STD such as {examples}") from None
    return mean, std
