// out[i] = curve(in[i] - the lowest code of its width), for any function of one code.
// If the curve's segments are single codes it is a plain table, CURVE_BASES, with latency 1;
// otherwise see tde_curve, with latency 6. If DEEP, they are 2 and 10. Interval 1.
// in_data is [ITEMS][IN_BITS].
`default_nettype none

module tde_lookup #(
    parameter     CURVE_BASES        = "bases.mem",
    // verilator lint_off UNUSEDPARAM
    // A plain table has no rises.
    parameter     CURVE_RISES        = "rises.mem",
    parameter int CURVE_STEP_BITS    = 3,
    parameter int CURVE_RISE_BITS    = 5,
    // verilator lint_on UNUSEDPARAM
    parameter int ITEMS              = 2,
    parameter int IN_BITS            = 12,
    parameter bit IN_SIGNED          = 1,
    parameter int OUT_BITS           = 10,
    parameter bit DEEP               = 0,
    parameter int CURVE_INPUT_BITS   = 12,
    parameter int CURVE_SEGMENT_BITS = 8
) (
    input  wire                       clk,
    input  wire                       rst_n,
    input  wire                       in_valid,
    output logic                      in_ready,
    input  wire  [ ITEMS*IN_BITS-1:0] in_data,
    output logic                      out_valid,
    input  wire                       out_ready,
    output logic [ITEMS*OUT_BITS-1:0] out_data
);
  localparam bit Plain = CURVE_INPUT_BITS == CURVE_SEGMENT_BITS + 1;
  localparam int Cycles = Plain ? (DEEP ? 2 : 1) : DEEP ? 10 : 6;
  // Inverting the sign bit subtracts the lowest code.
  localparam logic [IN_BITS-1:0] Lift = IN_BITS'(IN_SIGNED) << (IN_BITS - 1);

  if (ITEMS < 1 || IN_BITS < 1) begin : g_check
    $error("ITEMS and IN_BITS must be at least 1");
  end else if (Plain && CURVE_INPUT_BITS < IN_BITS) begin : g_check
    $error("CURVE_INPUT_BITS must be at least IN_BITS, as a plain table has a row for each code");
  end

  assign in_ready = !out_valid || out_ready;

  tde_valid_delay #(.CYCLES(Cycles)) u_valid (
      .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(in_valid), .out_valid(out_valid)
  );

  for (genvar i = 0; i < ITEMS; i++) begin : g_item
    wire [IN_BITS-1:0] x = in_data[i*IN_BITS+:IN_BITS] ^ Lift;
    if (Plain) begin : g_table
      logic [OUT_BITS-1:0] row;
      tde_rom #(.FILE(CURVE_BASES), .WIDTH(OUT_BITS), .DEPTH(2 ** CURVE_INPUT_BITS)) u_table (
          .clk(clk), .enable(in_ready), .address(CURVE_INPUT_BITS'(x)), .data(row)
      );
      tde_delay #(.WIDTH(OUT_BITS), .CYCLES(Cycles - 1)) u_row (
          .clk(clk), .enable(in_ready), .in_data(row), .out_data(out_data[i*OUT_BITS+:OUT_BITS])
      );
    end else begin : g_curve
      tde_curve #(
          .BASES(CURVE_BASES), .RISES(CURVE_RISES), .X_BITS(IN_BITS), .Y_BITS(OUT_BITS),
          .INPUT_BITS(CURVE_INPUT_BITS), .SEGMENT_BITS(CURVE_SEGMENT_BITS),
          .STEP_BITS(CURVE_STEP_BITS), .RISE_BITS(CURVE_RISE_BITS), .CYCLES(Cycles)
      ) u_curve (
          .clk(clk), .enable(in_ready), .x(x), .y(out_data[i*OUT_BITS+:OUT_BITS])
      );
    end
  end
endmodule

`default_nettype wire
