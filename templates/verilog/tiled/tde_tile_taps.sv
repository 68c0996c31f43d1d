// Walks the window of a group of positions, and addresses the input and weight buffers.
//
// From the innermost, its loops are over an input's bytes, the taps' columns and rows, the input
// planes, and a weight's bytes. Bytes come highest first. Nothing after this module can stall, so a
// group ends only while there is room for its results, and `pace` cycles after the one before.
// in_data has the fields of `Taps` in schedule/tiled/instructions.py. A step takes a cycle to
// start. Latency 2.
`default_nettype none

module tde_tile_taps #(
    parameter int LANES    = 2,
    parameter int STEP_GAP = 4,  // cycles after a step, for its last result's bytes to leave

    localparam int Bits   = 16,
    localparam int Fields = 17
) (
    input  wire                    clk,
    input  wire                    rst_n,
    input  wire                    in_valid,
    output logic                   in_ready,
    input  wire  [Fields*Bits-1:0] in_data,
    input  wire                    group_valid,
    output logic                   group_ready,
    input  wire                    group_last,
    input  wire  [ LANES*Bits-1:0] group_addresses,
    input  wire  [ LANES*Bits-1:0] group_xs,
    input  wire  [ LANES*Bits-1:0] group_ys,
    input  wire                    has_room,
    output logic                   out_valid,
    output logic [ LANES*Bits-1:0] input_at,
    output logic [      LANES-1:0] is_padding,
    output logic [       Bits-1:0] weights_at,
    output logic                   has_sign,     // this byte of the input
    output logic                   takes_maximum,
    output logic                   first_byte,
    output logic                   last_byte,
    output logic                   first_tap,
    output logic                   lifts,        // the first tap of a weight's next byte
    output logic                   last_tap
);
  localparam int DigitBits = 3, GapBits = 8, Marks = 7;

  if (LANES < 1 || STEP_GAP < 1) begin : g_check
    $error("LANES and STEP_GAP must be at least 1");
  end

  // verilator lint_off UNUSEDSIGNAL
  // Every field has 16 bits, which these do not need.
  logic [Bits-1:0] last_digit, last_weight_digit, is_signed, is_maximum, pace;
  // verilator lint_on UNUSEDSIGNAL
  logic [Bits-1:0] last_column, last_row, last_plane, first_weights, weights_step;
  logic [Bits-1:0] column_jump, row_jump, plane_jump, dilation_x, dilation_y, width, height;
  logic [Bits-1:0] x, y, weights;
  logic signed [GapBits-1:0] gap;  // negative once it has passed
  logic running, ends_tap, in_last_column, in_last_row, in_last_plane, in_last_sweep;
  logic starts_tap, starts_sweep, starts_group;

  assign {pace, is_maximum, is_signed, weights_step, first_weights, height, width, dilation_y,
          dilation_x, plane_jump, row_jump, column_jump, last_weight_digit, last_plane, last_row,
          last_column, last_digit} = in_data;

  wire load = !running;
  wire ends_row = ends_tap && in_last_column;
  wire ends_plane = ends_row && in_last_row;
  wire ends_sweep = ends_plane && in_last_plane;
  wire ends_group = ends_sweep && in_last_sweep;
  wire may_end = gap[GapBits-1] && has_room;
  wire moves = running && group_valid && (!ends_group || may_end);

  assign group_ready = running && ends_group && may_end;

  wire finishes = group_ready && group_valid;

  assign in_ready = finishes && group_last;

  tde_tile_loop #(.BITS(DigitBits)) u_digit (
      .clk, .load, .step(moves), .last(last_digit[DigitBits-1:0]), .ends(ends_tap)
  );
  tde_tile_loop #(.BITS(Bits)) u_column (
      .clk, .load, .step(moves && ends_tap), .last(last_column), .ends(in_last_column)
  );
  tde_tile_loop #(.BITS(Bits)) u_row (
      .clk, .load, .step(moves && ends_row), .last(last_row), .ends(in_last_row)
  );
  tde_tile_loop #(.BITS(Bits)) u_plane (
      .clk, .load, .step(moves && ends_plane), .last(last_plane), .ends(in_last_plane)
  );
  tde_tile_loop #(.BITS(DigitBits)) u_sweep (
      .clk, .load, .step(moves && ends_sweep), .last(last_weight_digit[DigitBits-1:0]),
      .ends(in_last_sweep)
  );

  always_ff @(posedge clk) begin
    running <= rst_n && in_valid && !in_ready;

    if (!rst_n) gap <= '1;
    else if (finishes) gap <= pace[GapBits-1:0] + GapBits'(group_last ? STEP_GAP - 2 : -2);
    else if (!gap[GapBits-1]) gap <= gap - 1'b1;

    if (load) begin
      {x, y, weights} <= '0;
      {starts_tap, starts_sweep, starts_group} <= '1;
    end else if (moves) begin
      starts_tap <= ends_tap;
      if (ends_tap) begin
        x       <= in_last_column ? '0 : x + dilation_x;
        weights <= ends_group ? '0 : weights + weights_step;
        {starts_sweep, starts_group} <= {ends_sweep, ends_group};
      end
      if (ends_row) y <= in_last_row ? '0 : y + dilation_y;
    end
  end

  // The two stages below follow the loops, and have their own copy of all that they need.
  logic [Bits-1:0] jump, offset, late_width, late_height, weights_row;
  logic moved, rewinds;

  always_ff @(posedge clk) begin
    jump <= ends_plane ? plane_jump : ends_row ? row_jump : ends_tap ? column_jump : Bits'(1);
    {late_width, late_height} <= {width, height};
    {weights_at, weights_row} <= {weights_row, first_weights + weights};
    {out_valid, moved} <= rst_n ? {moved, moves} : '0;
    rewinds <= load || (moves && ends_sweep);
    if (rewinds) offset <= '0;
    else if (moved) offset <= offset + jump;
  end
  for (genvar i = 0; i < LANES; i++) begin : g_lane
    logic [Bits-1:0] address, column, row;
    always_ff @(posedge clk) begin
      address <= group_addresses[i*Bits+:Bits];
      column <= group_xs[i*Bits+:Bits] + x;
      row <= group_ys[i*Bits+:Bits] + y;
      input_at[i*Bits+:Bits] <= address + offset;
      // A place before the tile is negative, and so a large number here.
      is_padding[i] <= column >= late_width || row >= late_height;
    end
  end
  tde_delay #(.WIDTH(Marks), .CYCLES(2)) u_marks (
      .clk, .enable(1'b1),
      .in_data({is_signed[0] && starts_tap, is_maximum[0], starts_tap, ends_tap, starts_group,
                starts_sweep, ends_group}),
      .out_data({has_sign, takes_maximum, first_byte, last_byte, first_tap, lifts, last_tap})
  );
endmodule

`default_nettype wire
