"""The area model's factors. benchmarks/area_factors.py fits them to Yosys again."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Factors:
    """Counts of six-input LUTs, of flip-flops, or of ``logic``: a LUT with its flip-flop."""

    handshake_logic: float = 5  # in every unit
    ecp5_luts_per_lut: float = 1.3  # they have four inputs
    ecp5_multiplexer_luts_per_way: float = 0.8
    ecp5_rom_luts_per_16_bits: float = 1.5
    xc7_split_product_luts_per_bit: float = 0.2
    split_product_luts_per_bit: float = 0.5
    product_ffs_per_bit: float = 1.5
    divider_luts: float = 3
    curve_luts_per_input_bit: float = 3.5
    curve_ffs_per_bit: float = 3
    curve_ffs_saved: float = 20
    adders_luts_per_counted_lut: float = 1.05
    append_luts: float = 8
    clamp_luts_per_bit: float = 4
    class_head_luts: float = 60
    class_head_ffs: float = 100
    class_head_logic_per_class: float = 280
    class_head_logic_per_probability: float = 70
    control_luts: float = 190
    control_luts_per_counter: float = 12
    control_ffs: float = 230
    dot_luts: float = 8
    dot_luts_per_partial_product: float = 1.4
    dot_ffs_per_product_bit: float = 2.5
    dot_ffs_per_staged_product: float = 20  # for each further cycle of a product in LUTs
    gather_logic_per_entry_bit: float = 9
    gather_logic_saved: float = 20
    gru_cell_luts: float = 80
    gru_cell_ffs: float = 155
    horner_luts_per_bit: float = 0.75
    loaded_table_luts: float = 8
    lstm_cell_ffs: float = 100
    max_pool_luts_per_bit: float = 1.5
    receive_luts: float = 4
    recurrence_logic: float = 40
    regression_logic_per_input_bit: float = 4
    regression_ffs_per_sum_bit: float = 6
    rescale_luts_per_output_bit: float = 1.3
    rescale_luts_per_bounded_bit: float = 2.8
    sample_logic: float = 70
    sample_generator_luts: float = 330
    sample_generator_ffs: float = 185
    send_luts: float = 6
    softmax_logic: float = 30
    softmax_logic_per_lane: float = 60
    tiled_control_luts: float = 2200
    tiled_control_ffs: float = 2200
    tiled_ffs_per_lut_product: float = 90
    tiled_luts_per_lut_product: float = 110
    tiled_logic_per_lane: float = 130
    tiled_luts_per_product_bit: float = 4
    tiled_luts_per_sum_bit: float = 2.6
    window_luts: float = 10
    window_luts_per_address_bit: float = 5
    window_luts_per_loop: float = 9
    window_luts_per_padded_tap: float = 15
    window_luts_per_wrapped_tap: float = 12  # where the ring's size is no power of two
    window_ffs: float = 15
    window_ffs_per_address_bit: float = 7


FITTED = Factors()
