// A whole network on one array, by a program in external memory. docs/tiled.md describes both.
//
//   in --- frames ------------------------------------------+
//   memory - loader - inputs, weights - array - finish - storer - memory
//               +---- steps - positions - taps     +- tables, skips  +- frames - out
//
// in_data is [ITEMS][IN_BITS], by position and channel. out_data is one code, by position, member
// and channel. An error response, or a burst beyond the image, stops all traffic and sets
// `memory_error` until the next reset. That output keeps its value while `result_waits`.
`default_nettype none

module tde_tiled #(
    parameter     QUANTILES     = "quantiles.mem",
    parameter int DESIGN_ID     = 1,
    parameter int BYTES         = 8,    // of a memory word, which has one byte of as many channels
    parameter int LANES         = 2,    // positions or members side by side
    parameter int LUT_PAIRS     = 1,
    parameter int DSP_BITS      = 25,   // of a multiplier's wide port
    parameter int DEEP          = 1,    // 1 adds registers at the buffers, shifters and comparators
    parameter int INPUT_WORDS   = 512,
    parameter int WEIGHT_ROWS   = 512,
    parameter int TABLE_ROWS    = 64,
    parameter int SKIP_WORDS    = 512,
    parameter bit IN_ULTRA      = 0,    // the inputs and skips
    parameter int SUM_BITS      = 32,
    parameter int SCALE_BITS    = 16,
    parameter int SHIFT_BITS    = 24,
    parameter int SKIP_BYTES    = 2,
    parameter bit CLAMPS        = 1,    // this and the next ones say which arithmetic is built
    parameter bit MAXIMA        = 1,
    parameter bit LIFTS         = 1,
    parameter int CURVE_BITS    = 16,
    parameter int FRACTION_BITS = 8,
    parameter int KNOT_BITS     = 16,
    parameter int KNOTS         = 1024,
    parameter int FACTOR_BITS   = 17,
    parameter bit DRAWS         = 1,
    parameter int ITEMS         = 3,
    parameter int IN_BITS       = 12,
    parameter bit IN_SIGNED     = 1,
    parameter int IN_WORDS      = 4,
    parameter int OUT_BITS      = 16,
    parameter int CHANNELS      = 10,
    parameter int OUT_CODES     = 20,

    localparam int Byte         = 8,
    localparam int WordBits     = BYTES * Byte,
    localparam int FieldBits    = 32,
    localparam int AddressBits  = 64,
    localparam int RegisterBits = 7,
    localparam int CodeBits     = 2,
    localparam int SizeBits     = 3,
    localparam int CacheBits    = 4
) (
    input  wire                       clk,
    input  wire                       rst_n,
    input  wire                       in_valid,
    output logic                      in_ready,
    input  wire  [ ITEMS*IN_BITS-1:0] in_data,
    output logic                      out_valid,
    input  wire                       out_ready,
    output logic [      OUT_BITS-1:0] out_data,
    input  wire                       result_waits,
    output logic                      memory_error,
    input  wire                       s_axi_control_AWVALID,
    output logic                      s_axi_control_AWREADY,
    input  wire  [  RegisterBits-1:0] s_axi_control_AWADDR,
    input  wire                       s_axi_control_WVALID,
    output logic                      s_axi_control_WREADY,
    input  wire  [     FieldBits-1:0] s_axi_control_WDATA,
    input  wire  [FieldBits/Byte-1:0] s_axi_control_WSTRB,
    output logic                      s_axi_control_BVALID,
    input  wire                       s_axi_control_BREADY,
    output logic [      CodeBits-1:0] s_axi_control_BRESP,
    input  wire                       s_axi_control_ARVALID,
    output logic                      s_axi_control_ARREADY,
    input  wire  [  RegisterBits-1:0] s_axi_control_ARADDR,
    output logic                      s_axi_control_RVALID,
    input  wire                       s_axi_control_RREADY,
    output logic [     FieldBits-1:0] s_axi_control_RDATA,
    output logic [      CodeBits-1:0] s_axi_control_RRESP,
    output logic                      m_axi_memory_AWVALID,
    input  wire                       m_axi_memory_AWREADY,
    output logic [   AddressBits-1:0] m_axi_memory_AWADDR,
    output logic                      m_axi_memory_AWID,
    output logic [          Byte-1:0] m_axi_memory_AWLEN,
    output logic [      SizeBits-1:0] m_axi_memory_AWSIZE,
    output logic [      CodeBits-1:0] m_axi_memory_AWBURST,
    output logic [     CacheBits-1:0] m_axi_memory_AWCACHE,
    output logic [      SizeBits-1:0] m_axi_memory_AWPROT,
    output logic                      m_axi_memory_WVALID,
    input  wire                       m_axi_memory_WREADY,
    output logic [      WordBits-1:0] m_axi_memory_WDATA,
    output logic [         BYTES-1:0] m_axi_memory_WSTRB,
    output logic                      m_axi_memory_WLAST,
    input  wire                       m_axi_memory_BVALID,
    output logic                      m_axi_memory_BREADY,
    input  wire                       m_axi_memory_BID,
    input  wire  [      CodeBits-1:0] m_axi_memory_BRESP,
    output logic                      m_axi_memory_ARVALID,
    input  wire                       m_axi_memory_ARREADY,
    output logic [   AddressBits-1:0] m_axi_memory_ARADDR,
    output logic                      m_axi_memory_ARID,
    output logic [          Byte-1:0] m_axi_memory_ARLEN,
    output logic [      SizeBits-1:0] m_axi_memory_ARSIZE,
    output logic [      CodeBits-1:0] m_axi_memory_ARBURST,
    output logic [     CacheBits-1:0] m_axi_memory_ARCACHE,
    output logic [      SizeBits-1:0] m_axi_memory_ARPROT,
    input  wire                       m_axi_memory_RVALID,
    output logic                      m_axi_memory_RREADY,
    input  wire                       m_axi_memory_RID,
    input  wire  [      WordBits-1:0] m_axi_memory_RDATA,
    input  wire                       m_axi_memory_RLAST,
    input  wire  [      CodeBits-1:0] m_axi_memory_RRESP
);
  localparam int Bits = 16, PartBits = 6, LengthBits = 4, Buffers = 5, Lead = 2;
  localparam int StoreBits = 4 * FieldBits, PositionBits = 11 * Bits, TapBits = 17 * Bits;
  localparam int FinishBits = 10 * Bits, StepBits = 48 * Bits;
  // As in schedule/tiled/instructions.py.
  localparam int QueuedSteps = 32, PageLoads = 16, HeaderBytes = 64;

  if (BYTES != 8 && BYTES != 16 && BYTES != 32) begin : g_check
    $error("BYTES must be 8, 16 or 32");
  end else if (LANES > 8 || SUM_BITS > 64) begin : g_check
    $error("LANES must be at most 8 and SUM_BITS 64, for the results in flight to find room");
  end

  logic enabled, starts, retires, failed, load_fails, store_fails, has_room;
  logic [AddressBits-1:0] base;
  logic [FieldBits-1:0] size, retired;

  always_ff @(posedge clk) begin
    retired      <= !rst_n || starts ? '0 : retired + FieldBits'(retires);
    failed       <= rst_n && (failed || load_fails || store_fails);
    memory_error <= rst_n && (result_waits ? memory_error : failed);
  end

  // Incrementing bursts of whole words, to memory that an interconnect may buffer and regroup.
  logic [LengthBits-1:0] read_length, write_length;
  assign {m_axi_memory_ARLEN, m_axi_memory_AWLEN} = {Byte'(read_length), Byte'(write_length)};
  assign {m_axi_memory_ARSIZE, m_axi_memory_AWSIZE} = {2{SizeBits'($clog2(BYTES))}};
  assign {m_axi_memory_ARBURST, m_axi_memory_AWBURST} = {2{CodeBits'(1)}};
  assign {m_axi_memory_ARCACHE, m_axi_memory_AWCACHE} = {2{CacheBits'(3)}};
  assign {m_axi_memory_ARID, m_axi_memory_AWID, m_axi_memory_ARPROT, m_axi_memory_AWPROT} = '0;
  assign m_axi_memory_WSTRB = '1;
  assign {s_axi_control_BRESP, s_axi_control_RRESP} = '0;
  wire unused_axi = &{s_axi_control_WSTRB, m_axi_memory_BID, m_axi_memory_RID};

  tde_tile_registers #(.DESIGN_ID(DESIGN_ID)) u_registers (
      .clk, .rst_n, .enabled, .base, .size, .AWVALID(s_axi_control_AWVALID),
      .AWREADY(s_axi_control_AWREADY), .AWADDR(s_axi_control_AWADDR), .WVALID(s_axi_control_WVALID),
      .WREADY(s_axi_control_WREADY), .WDATA(s_axi_control_WDATA), .BVALID(s_axi_control_BVALID),
      .BREADY(s_axi_control_BREADY), .ARVALID(s_axi_control_ARVALID),
      .ARREADY(s_axi_control_ARREADY), .ARADDR(s_axi_control_ARADDR), .RVALID(s_axi_control_RVALID),
      .RREADY(s_axi_control_RREADY), .RDATA(s_axi_control_RDATA)
  );

  logic fills_inputs, fills_weights, fills_table, fills_skip, fills_knots, step_valid;
  logic [Bits-1:0] fill_at;
  logic [PartBits-1:0] fill_part;
  logic [WordBits-1:0] fill_data;
  logic [StepBits-1:0] step;
  logic [Buffers-1:0] fills;

  assign {fills_knots, fills_skip, fills_table, fills_weights, fills_inputs} = fills;

  tde_tile_loader #(
      .BYTES(BYTES), .PAGE_LOADS(PageLoads), .FIRST_PAGE(HeaderBytes / BYTES)
  ) u_loader (
      .clk, .rst_n, .base, .size, .starts, .retired, .failed, .fails(load_fails), .fills,
      .fill_row(fill_at), .fill_part, .fill_data, .step_valid, .step,
      .ARVALID(m_axi_memory_ARVALID), .ARREADY(m_axi_memory_ARREADY), .ARADDR(m_axi_memory_ARADDR),
      .ARLEN(read_length), .RVALID(m_axi_memory_RVALID), .RREADY(m_axi_memory_RREADY),
      .RDATA(m_axi_memory_RDATA), .RLAST(m_axi_memory_RLAST), .RERROR(m_axi_memory_RRESP != '0)
  );

  // Each unit has its own queue for its part of a step, and so can be at another step.
  logic stores, computes;
  logic [Bits-2:0] unused_above_stores, unused_above_computes;
  logic [StoreBits-1:0] new_store, store;
  logic [PositionBits-1:0] new_positions, positions;
  logic [TapBits-1:0] new_taps, taps;
  logic [FinishBits-1:0] new_finish, finish;
  logic store_valid, store_ready, positions_valid, positions_ready, taps_valid;
  logic taps_ready, finish_ready;
  logic unused_store_room, unused_positions_room, unused_taps_room;
  logic unused_finish_room, unused_finish_valid;

  assign {unused_above_computes, computes, unused_above_stores, stores, new_finish, new_taps,
          new_positions, new_store} = step;
  wire new_work = step_valid && computes;

  tde_fifo #(.WIDTH(StoreBits), .DEPTH(QueuedSteps)) u_store_queue (
      .clk, .rst_n, .in_valid(step_valid && stores), .in_ready(unused_store_room),
      .in_data(new_store), .out_valid(store_valid), .out_ready(store_ready), .out_data(store)
  );
  tde_fifo #(.WIDTH(PositionBits), .DEPTH(QueuedSteps)) u_positions_queue (
      .clk, .rst_n, .in_valid(new_work), .in_ready(unused_positions_room), .in_data(new_positions),
      .out_valid(positions_valid), .out_ready(positions_ready), .out_data(positions)
  );
  tde_fifo #(.WIDTH(TapBits), .DEPTH(QueuedSteps)) u_taps_queue (
      .clk, .rst_n, .in_valid(new_work), .in_ready(unused_taps_room), .in_data(new_taps),
      .out_valid(taps_valid), .out_ready(taps_ready), .out_data(taps)
  );
  tde_fifo #(.WIDTH(FinishBits), .DEPTH(QueuedSteps)) u_finish_queue (
      .clk, .rst_n, .in_valid(new_work), .in_ready(unused_finish_room), .in_data(new_finish),
      .out_valid(unused_finish_valid), .out_ready(finish_ready), .out_data(finish)
  );

  logic group_valid, group_ready, group_last, tap_valid, read_valid;
  logic [LANES*Bits-1:0] group_addresses, group_xs, group_ys, input_at;
  logic [Bits-1:0] weights_at;
  logic [LANES-1:0] is_padding, read_padding;
  logic has_sign, takes_maximum, first_byte, last_byte, first_tap, lifts, last_tap;
  logic read_sign, read_maximum, read_first_byte, read_last_byte, read_first, read_lifts, read_last;

  tde_tile_positions #(.LANES(LANES)) u_positions (
      .clk, .rst_n, .in_valid(positions_valid), .in_ready(positions_ready), .in_data(positions),
      .out_valid(group_valid), .out_ready(group_ready), .out_last(group_last),
      .addresses(group_addresses), .xs(group_xs), .ys(group_ys)
  );
  tde_tile_taps #(.LANES(LANES), .STEP_GAP(SUM_BITS / Byte)) u_taps (
      .clk, .rst_n, .in_valid(taps_valid), .in_ready(taps_ready), .in_data(taps), .group_valid,
      .group_ready, .group_last, .group_addresses, .group_xs, .group_ys, .has_room,
      .out_valid(tap_valid), .input_at, .is_padding, .weights_at, .has_sign, .takes_maximum,
      .first_byte, .last_byte, .first_tap, .lifts, .last_tap
  );

  logic [LANES*WordBits-1:0] inputs;
  logic [BYTES*WordBits-1:0] weights;

  // Every lane has a copy of the input tiles, as each reads at a place of its own.
  for (genvar i = 0; i < LANES; i++) begin : g_inputs
    tde_tile_buffer #(
        .WIDTH(WordBits), .DEPTH(INPUT_WORDS), .IN_ULTRA(IN_ULTRA), .DEEP(DEEP)
    ) u_inputs (
        .clk(clk), .write(fills_inputs), .write_at(fill_at), .in_data(fill_data),
        .read_at(input_at[i*Bits+:Bits]), .out_data(inputs[i*WordBits+:WordBits])
    );
  end
  for (genvar i = 0; i < BYTES; i++) begin : g_weights
    tde_tile_buffer #(.WIDTH(WordBits), .DEPTH(WEIGHT_ROWS), .DEEP(DEEP)) u_weights (
        .clk(clk), .write(fills_weights && fill_part == PartBits'(i)), .write_at(fill_at),
        .in_data(fill_data), .read_at(weights_at), .out_data(weights[i*WordBits+:WordBits])
    );
  end
  tde_valid_delay #(.CYCLES(1 + 2 * DEEP)) u_read_valid (
      .clk, .rst_n, .enable(1'b1), .in_valid(tap_valid), .out_valid(read_valid)
  );
  tde_tile_delay #(.WIDTH(LANES + 7), .CYCLES(1 + 2 * DEEP)) u_read_marks (
      .clk,
      .in_data({is_padding, has_sign, takes_maximum, first_byte, last_byte, first_tap, lifts,
                last_tap}),
      .out_data({read_padding, read_sign, read_maximum, read_first_byte, read_last_byte, read_first,
                 read_lifts, read_last})
  );

  logic announced, result_valid, word_to_head, word_ends, frame_valid, head_valid, head_ready;
  logic [LANES*BYTES*SUM_BITS-1:0] sums;
  logic [WordBits-1:0] result_word, frame_word, head_word;

  // The tables have their own copy of the loader's outputs, as they lie far from the array.
  logic late_table, late_skip, late_knots;
  logic [Bits-1:0] late_at;
  logic [PartBits-1:0] late_part;
  logic [WordBits-1:0] late_data;

  tde_tile_delay #(.WIDTH(3 + Bits + PartBits + WordBits), .CYCLES(DEEP)) u_late_fill (
      .clk, .in_data({fills_table, fills_skip, fills_knots, fill_at, fill_part, fill_data}),
      .out_data({late_table, late_skip, late_knots, late_at, late_part, late_data})
  );
  tde_tile_array #(
      .LANES(LANES), .BYTES(BYTES), .LUT_PAIRS(LUT_PAIRS), .SUM_BITS(SUM_BITS), .MAXIMA(MAXIMA),
      .LIFTS(LIFTS), .DSP_BITS(DSP_BITS), .DEEP(DEEP), .LEAD(Lead)
  ) u_array (
      .clk, .rst_n, .in_valid(read_valid), .inputs, .is_padding(read_padding), .weights,
      .has_sign(read_sign), .takes_maximum(read_maximum), .first_byte(read_first_byte),
      .last_byte(read_last_byte), .first_tap(read_first), .lifts(read_lifts), .last_tap(read_last),
      .announces(announced), .sums
  );
  tde_tile_finish #(
      .LANES(LANES), .BYTES(BYTES), .TABLE_ROWS(TABLE_ROWS), .SKIP_WORDS(SKIP_WORDS),
      .SKIP_IN_ULTRA(IN_ULTRA), .SUM_BITS(SUM_BITS), .SCALE_BITS(SCALE_BITS),
      .SHIFT_BITS(SHIFT_BITS), .SKIP_BYTES(SKIP_BYTES), .CLAMPS(CLAMPS), .CURVE_BITS(CURVE_BITS),
      .FRACTION_BITS(FRACTION_BITS), .KNOT_BITS(KNOT_BITS), .KNOTS(KNOTS),
      .FACTOR_BITS(FACTOR_BITS), .DRAWS(DRAWS), .QUANTILES(QUANTILES), .DSP_BITS(DSP_BITS),
      .DEEP(DEEP), .LEAD(Lead)
  ) u_finish (
      .clk, .rst_n, .fills_table(late_table), .fills_skip(late_skip), .fills_knots(late_knots),
      .starts, .fill_at(late_at), .fill_part(late_part), .fill_data(late_data),
      .in_ready(finish_ready), .in_data(finish), .announced, .sums,
      .word_valid(result_valid), .word_to_head, .word_ends, .word(result_word)
  );
  tde_tile_frames #(
      .BYTES(BYTES), .ITEMS(ITEMS), .IN_BITS(IN_BITS), .IN_SIGNED(IN_SIGNED), .IN_WORDS(IN_WORDS),
      .OUT_BITS(OUT_BITS), .CHANNELS(CHANNELS), .OUT_CODES(OUT_CODES)
  ) u_frames (
      .clk, .rst_n, .enabled, .failed, .starts, .in_valid, .in_ready, .in_data, .has_room,
      .word_valid(frame_valid), .word(frame_word), .head_valid, .head_ready,
      .head_word, .out_valid, .out_ready, .out_data
  );

  // No step has a result before the whole frame is stored, so the two sources never meet.
  // Its queue is in LUTs where block RAM is so short that the buffers are in UltraRAM.
  tde_tile_storer #(.BYTES(BYTES), .DEPTH(IN_ULTRA ? 256 : 512)) u_storer (
      .clk, .rst_n, .base, .size, .failed, .fails(store_fails), .retires, .store_valid,
      .store_ready, .store, .has_room, .word_valid(frame_valid || result_valid),
      .word_to_head(result_valid && word_to_head), .word_ends,
      .word(frame_valid ? frame_word : result_word), .head_valid, .head_ready, .head_word,
      .AWVALID(m_axi_memory_AWVALID), .AWREADY(m_axi_memory_AWREADY), .AWADDR(m_axi_memory_AWADDR),
      .AWLEN(write_length), .WVALID(m_axi_memory_WVALID), .WREADY(m_axi_memory_WREADY),
      .WDATA(m_axi_memory_WDATA), .WLAST(m_axi_memory_WLAST), .BVALID(m_axi_memory_BVALID),
      .BREADY(m_axi_memory_BREADY), .BERROR(m_axi_memory_BRESP != '0)
  );
endmodule

`default_nettype wire
