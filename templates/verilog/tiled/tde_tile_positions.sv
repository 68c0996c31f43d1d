// Walks a step's output positions by member, row and column, one a cycle, and deals them to LANES.
//
// For each lane a group gives where its window starts: as an address in the input buffer, and as a
// column and a row of the tile. A step's last group may have idle lanes. in_data has the fields of
// `Positions` in schedule/tiled/instructions.py. A few groups wait in a queue, which hides the
// cycle that a step takes to start.
`default_nettype none

module tde_tile_positions #(
    parameter int LANES = 2,

    localparam int Bits   = 16,
    localparam int Fields = 11
) (
    input  wire                    clk,
    input  wire                    rst_n,
    input  wire                    in_valid,
    output logic                   in_ready,
    input  wire  [Fields*Bits-1:0] in_data,
    output logic                   out_valid,
    input  wire                    out_ready,
    output logic                   out_last,
    output logic [ LANES*Bits-1:0] addresses,
    output logic [ LANES*Bits-1:0] xs,
    output logic [ LANES*Bits-1:0] ys
);
  localparam int LaneBits = $clog2(LANES + 1), QueuedGroups = 4;

  if (LANES < 1) begin : g_check
    $error("LANES must be at least 1");
  end

  logic [Bits-1:0] last_column, last_row, last_member, start, column_jump, row_jump, member_jump;
  logic [Bits-1:0] first_x, first_y, stride_x, stride_y;
  logic [Bits-1:0] offset, x, y;
  logic [LANES*Bits-1:0] new_addresses, new_xs, new_ys;
  logic [LaneBits-1:0] lane;
  logic running, has_room, is_dealt, is_last, ends_row, in_last_row, in_last_member;

  assign {stride_y, stride_x, first_y, first_x, member_jump, row_jump, column_jump, start,
          last_member, last_row, last_column} = in_data;

  wire load = !running;
  wire moves = running && has_room;
  wire ends_member = ends_row && in_last_row;
  wire ends_step = ends_member && in_last_member;
  wire ends_group = ends_step || lane == LaneBits'(LANES - 1);
  wire [Bits-1:0] jump = ends_member ? member_jump : ends_row ? row_jump : column_jump;

  assign in_ready = moves && ends_step;

  tde_tile_loop #(.BITS(Bits)) u_column (
      .clk, .load, .step(moves), .last(last_column), .ends(ends_row)
  );
  tde_tile_loop #(.BITS(Bits)) u_row (
      .clk, .load, .step(moves && ends_row), .last(last_row), .ends(in_last_row)
  );
  tde_tile_loop #(.BITS(Bits)) u_member (
      .clk, .load, .step(moves && ends_member), .last(last_member), .ends(in_last_member)
  );
  tde_fifo #(.WIDTH(1 + 3 * LANES * Bits), .DEPTH(QueuedGroups)) u_groups (
      .clk, .rst_n, .in_valid(is_dealt), .in_ready(has_room),
      .in_data({is_last, new_addresses, new_xs, new_ys}), .out_valid, .out_ready,
      .out_data({out_last, addresses, xs, ys})
  );

  always_ff @(posedge clk) begin
    for (int i = 0; i < LANES; i++) begin
      if (moves && lane == LaneBits'(i)) begin
        new_addresses[i*Bits+:Bits] <= start + offset;
        new_xs[i*Bits+:Bits]        <= first_x + x;
        new_ys[i*Bits+:Bits]        <= first_y + y;
      end
    end
    if (moves) is_last <= ends_step;
    is_dealt <= rst_n && (has_room ? running && ends_group : is_dealt);
    running  <= rst_n && in_valid && !in_ready;

    if (load) begin
      {offset, x, y, lane} <= '0;
    end else if (has_room) begin
      lane   <= ends_group ? '0 : lane + 1'b1;
      offset <= offset + jump;
      x      <= ends_row ? '0 : x + stride_x;
      if (ends_row) y <= in_last_row ? '0 : y + stride_y;
    end
  end
endmodule

`default_nettype wire
