from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from tinyde_hls.schedule.unrolled import sharing
from tinyde_hls.schedule.unrolled.networks import build_network
from tinyde_hls.schedule.unrolled.registers import place_registers
from tinyde_hls.targets.families import ECP5, XC7

WEIGHTS = st.sampled_from([1, 7, 127, 32767]).flatmap(
    lambda top: arrays(
        np.int64, array_shapes(min_dims=2, max_dims=2), elements=st.integers(-top, top)
    )
)


def network_of(weight, bits):
    return build_network(sharing.share_subexpressions(weight, bits), weight, bits)


def evaluate(network, x):
    """By the equations of tde_add and tde_add4. No value may leave its width."""
    values, bits = [*x], network.bits

    def code(term):
        value = values[term.value] ^ (2 ** bits[term.value] - 1) * term.negative
        return int(value * 2.0**term.exponent)

    for adder in network.adders:
        values.append(sum(map(code, adder.terms)) + sum(2**start for start in adder.starts))
    assert all(0 <= value < 2**width for value, width in zip(values, bits, strict=True))
    for term, bias in zip(network.outputs, network.biases, strict=True):
        yield (code(term) if term else 0) - bias


@given(WEIGHTS, st.integers(1, 12))
def test_a_network_is_its_matrix_even_at_the_extremes(weight, bits):
    network, top = network_of(weight, bits), 2**bits - 1
    noise = np.random.default_rng(0).integers(0, top + 1, weight.shape[1])
    for x in [noise, *(top * (weight > 0)), *(top * (weight < 0))]:
        assert [*evaluate(network, x.tolist())] == (weight @ x).tolist()


def test_outputs_share_their_sums():
    weight = np.random.default_rng(0).integers(-127, 128, (12, 12))
    apart = sum(network_of(row[None], 8).luts for row in weight)
    assert network_of(weight, 8).luts < 0.9 * apart


def test_a_large_matrix_is_solved_in_parts(monkeypatch):
    monkeypatch.setattr(sharing, "SOLVER_WEIGHTS", 10)
    weight, x = np.arange(-17, 18).reshape(7, 5), [3, 0, 255, 9, 77]
    assert [*evaluate(network_of(weight, 8), x)] == (weight @ x).tolist()


def test_the_clock_sets_how_many_adders_lie_between_registers():
    network = network_of(np.random.default_rng(0).integers(-127, 128, (4, 24)), 8)
    depths = [0] * network.inputs
    for adder in network.adders:
        depths.append(max(depths[term.value] for term in adder.terms) + len(adder.starts))
    families = replace(XC7, clock_mhz=20), XC7, replace(XC7, clock_mhz=200), ECP5
    slow, usual, fast, ecp5 = (
        place_registers(network, family, sum_bits=20, digits=1, ends_in_dsp=False).cycles
        for family in families
    )
    assert 1 == slow < usual < fast <= ecp5 == max(depths)
