"""Lowers activations, and the layers that join two branches."""

import math
from dataclasses import replace
from typing import assert_never

import numpy as np
from scipy import special

from tinyde_hls.ir.arrays import Reals
from tinyde_hls.ir.curve import Curve
from tinyde_hls.ir.float_graph import Activation
from tinyde_hls.ir.formats import Format, Range
from tinyde_hls.ir.int_graph import Append, Combine, Lookup
from tinyde_hls.quantize.builder import Builder
from tinyde_hls.quantize.calibration import choose_activation
from tinyde_hls.quantize.gathers import repeat_over
from tinyde_hls.quantize.value import Value

EXTRA_SUM_BITS = 4  # of a sum's terms, so that only the sum itself is rounded to --bits
FLAT_BEYOND = {"hardsigmoid": 3.9, "sigmoid": 15.9, "tanh": 7.9}  # larger inputs need no codes


def lower_activation(builder: Builder, node: Activation, x: Value) -> Value:
    limit = FLAT_BEYOND.get(node.function, math.inf)
    arguments = np.clip(x.sample(), -limit, limit)
    x = builder.rescale(x, choose_activation(arguments, builder.bits + 1, signed=x.may_be_negative))
    step, codes = x.gain[0, 0], x.tensor.range
    signed = codes.signed and "sigmoid" not in node.function
    result = choose_activation(
        _function(node, x.sample()), builder.bits, signed=signed or node.slope < 0
    )

    def knot(at: Reals) -> Reals:
        value = _function(node, (at + codes.lowest_code) * step) * 2.0**result.fraction_bits
        return np.asarray(np.clip(value, result.range.low, result.range.high))

    op = Lookup(node.name, x.name, Curve.evenly_through(knot, max(codes.bits, 2)))
    return builder.compute(op, 2.0**-result.fraction_bits, x, wide=False)


def add(builder: Builder, name: str, a: Value, b: Value) -> Value:
    """Brings both terms to one scale, and adds their codes."""
    bits = builder.bits + EXTRA_SUM_BITS
    # A bit to spare, as the terms may cancel where one of them is unusually large.
    peak = 2 * max(np.abs(x.sample()).max() for x in (a, b)) or 1.0
    form = Format(Range.of_width(bits, signed=True), bits - 1 - math.frexp(peak)[1])
    members = max(a.members, b.members)
    a, b = (builder.rescale(_named(x, name).for_each_of(members), form) for x in (a, b))
    b = repeat_over(builder, name, b, a.tensor.size)
    return builder.compute(Combine(name, a.name, b.name, multiplies=False), a.gain, a, b, wide=True)


def multiply(builder: Builder, name: str, a: Value, b: Value) -> Value:
    a, b = _operands(builder, name, a, b)
    b = repeat_over(builder, name, b, a.tensor.size)
    op = Combine(name, a.name, b.name, multiplies=True)
    return builder.compute(op, a.gain * b.gain, a, b, wide=True)


def concatenate(builder: Builder, name: str, a: Value, b: Value) -> Value:
    """Each side keeps its own scale, which the next weights absorb."""
    a, b = _operands(builder, name, a, b)
    return builder.compute(
        Append(name, a.name, b.name), np.hstack([a.gain, b.gain]), a, b, wide=False
    )


def _operands(builder: Builder, name: str, a: Value, b: Value) -> tuple[Value, Value]:
    members = max(a.members, b.members)
    a, b = (_named(x, name).for_each_of(members) for x in (a, b))
    return builder.operand(a, true_zero=True), builder.operand(b, true_zero=True)


def _named(x: Value, reader: str) -> Value:
    """A value with nothing pending is rescaled only for its reader's sake."""
    return replace(x, layer=f"{reader} (input)") if x.is_operand and not x.normed else x


def _function(node: Activation, x: Reals) -> Reals:
    y: Reals
    match node.function:
        case "leaky_relu":
            y = np.where(x < 0, node.slope * x, x)
        case "hardsigmoid":
            y = np.clip(x / 6 + 0.5, 0, 1)
        case "hardswish":
            y = x * np.clip(x / 6 + 0.5, 0, 1)
        case "sigmoid":
            y = special.expit(x)
        case "tanh":
            y = np.tanh(x)
        case "silu":
            y = x * special.expit(x)
        case "gelu":
            y = x * special.ndtr(x)
        case "gelu_tanh":
            y = x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
        case _:
            assert_never(node.function)
    return y
