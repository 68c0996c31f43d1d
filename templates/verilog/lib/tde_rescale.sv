// A folded norm and its activation, rounding half up:
//   out = min(max(round((in * scale / 2**exponent + shift) / 2**GUARD_BITS), LOW), HIGH)
//
// SCALES and SHIFTS have TABLE_ROWS rows, by pass and then fold, of [TABLE_LANES][ITEMS] signed
// entries. EXPONENTS has a row of [ITEMS] for each fold, less MIN_EXPONENT. A FIXED_SCALE other
// than 0 stands for every scale, and saves the multipliers. IN_LANES is 1 where the trunk ends,
// and TABLE_LANES is 1 where the members share the tables; otherwise they are LANES.
//
// Latency 6, interval 1. in_data is [IN_LANES][ITEMS][IN_BITS]; out_data is [LANES][ITEMS][OUT_BITS].
`default_nettype none

module tde_rescale #(
    parameter     SCALES        = "scales.mem",
    parameter     SHIFTS        = "shifts.mem",
    parameter     EXPONENTS     = "exponents.mem",
    parameter int LANES         = 2,
    parameter int IN_LANES      = 1,
    parameter int TABLE_LANES   = 2,
    parameter int ITEMS         = 2,
    parameter int FOLDS         = 2,
    parameter int TABLE_ROWS    = 4,
    parameter int IN_BITS       = 18,
    parameter bit IN_SIGNED     = 1,
    parameter int SCALE_BITS    = 16,
    parameter int FIXED_SCALE   = 0,
    parameter int SHIFT_BITS    = 14,
    parameter int EXPONENT_BITS = 3,
    parameter int MIN_EXPONENT  = 16,
    parameter int GUARD_BITS    = 4,
    parameter int SUM_BITS      = 20,  // holds the scaled input plus the shift, and LOW and HIGH
    parameter int OUT_BITS      = 8,
    parameter int LOW           = 0,
    parameter int HIGH          = 255
) (
    input  wire                               clk,
    input  wire                               rst_n,
    input  wire                               in_valid,
    output logic                              in_ready,
    input  wire  [IN_LANES*ITEMS*IN_BITS-1:0] in_data,
    output logic                              out_valid,
    input  wire                               out_ready,
    output logic [  LANES*ITEMS*OUT_BITS-1:0] out_data
);
  localparam int Entries = TABLE_LANES * ITEMS;
  localparam int OperandBits = IN_SIGNED ? IN_BITS : IN_BITS + 1;
  localparam int ProductBits = OperandBits + SCALE_BITS;
  localparam logic signed [SUM_BITS-1:0] Half = SUM_BITS'(2 ** (GUARD_BITS - 1));
  localparam logic signed [SUM_BITS-1:0] Low = SUM_BITS'(LOW);
  localparam logic signed [SUM_BITS-1:0] High = SUM_BITS'(HIGH);

  logic [IN_LANES*ITEMS*IN_BITS-1:0] inputs;
  logic [Entries*SHIFT_BITS-1:0] shifts;
  logic [ITEMS*EXPONENT_BITS-1:0] exponents;
  logic multiplying, multiplied;

  assign in_ready = !out_valid || out_ready;

  always_ff @(posedge clk) if (in_ready) inputs <= in_data;

  tde_valid_delay #(.CYCLES(2)) u_multiplying (
      .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(in_valid), .out_valid(multiplying)
  );
  tde_valid_delay #(.CYCLES(1)) u_multiplied (
      .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(multiplying), .out_valid(multiplied)
  );
  tde_valid_delay #(.CYCLES(3)) u_valid (
      .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(multiplied), .out_valid(out_valid)
  );

  if (FIXED_SCALE == 0) begin : g_scales
    logic [Entries*SCALE_BITS-1:0] scales;
    tde_table #(.FILE(SCALES), .WIDTH(Entries * SCALE_BITS), .DEPTH(TABLE_ROWS)) u_scales (
        .clk(clk), .rst_n(rst_n), .enable(in_ready), .valid(in_valid), .data(scales)
    );
  end
  tde_table #(.FILE(EXPONENTS), .WIDTH(ITEMS * EXPONENT_BITS), .DEPTH(FOLDS)) u_exponents (
      .clk(clk), .rst_n(rst_n), .enable(in_ready), .valid(multiplying), .data(exponents)
  );
  tde_table #(.FILE(SHIFTS), .WIDTH(Entries * SHIFT_BITS), .DEPTH(TABLE_ROWS)) u_shifts (
      .clk(clk), .rst_n(rst_n), .enable(in_ready), .valid(multiplied), .data(shifts)
  );

  for (genvar i = 0; i < LANES * ITEMS; i++) begin : g_item
    wire [IN_BITS-1:0] code = inputs[i%(IN_LANES*ITEMS)*IN_BITS+:IN_BITS];
    wire signed [OperandBits-1:0] x = OperandBits'(code);
    wire [EXPONENT_BITS-1:0] exponent = exponents[i%ITEMS*EXPONENT_BITS+:EXPONENT_BITS];
    wire signed [SHIFT_BITS-1:0] shift = shifts[i%Entries*SHIFT_BITS+:SHIFT_BITS];
    logic signed [ProductBits-1:0] product;
    logic signed [SUM_BITS-1:0] scaled, rounded;
    logic [OUT_BITS-1:0] y;

    if (FIXED_SCALE == 0) begin : g_multiply
      tde_multiply #(.A_BITS(OperandBits), .B_BITS(SCALE_BITS)) u_multiply (
          .clk(clk), .enable(in_ready),
          .a(x), .b(g_scales.scales[i%Entries*SCALE_BITS+:SCALE_BITS]), .product(product)
      );
    end else begin : g_fixed
      tde_delay #(.WIDTH(ProductBits), .CYCLES(2)) u_delay (
          .clk(clk), .enable(in_ready),
          .in_data(ProductBits'(x) * ProductBits'(FIXED_SCALE)), .out_data(product)
      );
    end

    // Dropping the product's low bits first cannot change the rounding: what is added is whole.
    always_ff @(posedge clk) begin
      if (in_ready) begin
        scaled  <= SUM_BITS'(ProductBits'(product >>> MIN_EXPONENT >>> exponent));
        rounded <= (scaled + SUM_BITS'(shift) + Half) >>> GUARD_BITS;
        y       <= OUT_BITS'(rounded < Low ? Low : rounded > High ? High : rounded);
      end
    end
    assign out_data[i*OUT_BITS+:OUT_BITS] = y;
  end
endmodule

`default_nettype wire
