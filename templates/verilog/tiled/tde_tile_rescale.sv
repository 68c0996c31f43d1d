// y = min(max(((x * scale >> exponent) + shift) >> 4, low), high) for BYTES channels, all signed.
//
// Its fields lie in a table row from part FIRST on: exponent, shift, low, high and scale. With
// SCALE_BITS of 0 there is no multiplier and no such field, and the scale is 2**12.
// x comes DELAY + 1 cycles after its `row`. Latency 3 + 2 * DEEP, after the multiplier's.
`default_nettype none

module tde_tile_rescale #(
    parameter int BYTES      = 8,
    parameter int DEPTH      = 64,
    parameter int FIRST      = 0,
    parameter int DELAY      = 0,
    parameter int IN_BITS    = 32,
    parameter int SCALE_BITS = 16,
    parameter int SHIFT_BITS = 24,
    parameter int OUT_BITS   = 32,
    parameter int PIECES     = 2,   // of the multiplier
    parameter int DEEP       = 1,

    localparam int Byte     = 8,
    localparam int PartBits = 6,
    localparam int RowBits  = $clog2(DEPTH)
) (
    input  wire                       clk,
    input  wire                       fills,
    input  wire  [       RowBits-1:0] fill_row,
    input  wire  [      PartBits-1:0] fill_part,
    input  wire  [    BYTES*Byte-1:0] fill_data,
    input  wire  [       RowBits-1:0] row,
    input  wire  [ BYTES*IN_BITS-1:0] x,
    output logic [BYTES*OUT_BITS-1:0] y
);
  localparam int GuardBits = 4, FixedScaleBits = 12, ExponentBits = 6;
  localparam int ProductBits = IN_BITS + (SCALE_BITS > 0 ? SCALE_BITS : FixedScaleBits);
  localparam int TotalBits = (ProductBits > SHIFT_BITS ? ProductBits : SHIFT_BITS) + 1;
  localparam int Low = FIRST + 1 + SHIFT_BITS / Byte;
  localparam int AtProduct = DELAY + (SCALE_BITS > 0 ? PIECES + 2 : 0);
  localparam int AtScaled = AtProduct + 1 + DEEP;

  if (SHIFT_BITS % Byte != 0 || OUT_BITS > BYTES * Byte) begin : g_check
    $error("SHIFT_BITS must be whole bytes, and a bound of OUT_BITS must fit one word");
  end

  logic [BYTES*ProductBits-1:0] products;
  logic [BYTES*ExponentBits-1:0] exponents;
  logic [BYTES*SHIFT_BITS-1:0] shifts;
  logic signed [OUT_BITS-1:0] low, high;

  tde_tile_field #(
      .BYTES(BYTES), .DEPTH(DEPTH), .FIRST(FIRST), .ITEMS(BYTES), .BITS(ExponentBits),
      .DELAY(AtProduct)
  ) u_exponents (.clk, .fills, .fill_row, .fill_part, .fill_data, .row, .numbers(exponents));
  tde_tile_field #(
      .BYTES(BYTES), .DEPTH(DEPTH), .FIRST(FIRST + 1), .ITEMS(BYTES), .BITS(SHIFT_BITS),
      .DELAY(AtScaled)
  ) u_shifts (.clk, .fills, .fill_row, .fill_part, .fill_data, .row, .numbers(shifts));
  tde_tile_field #(
      .BYTES(BYTES), .DEPTH(DEPTH), .FIRST(Low), .ITEMS(1), .BITS(OUT_BITS), .DELAY(AtScaled + 1)
  ) u_low (.clk, .fills, .fill_row, .fill_part, .fill_data, .row, .numbers(low));
  tde_tile_field #(
      .BYTES(BYTES), .DEPTH(DEPTH), .FIRST(Low + 1), .ITEMS(1), .BITS(OUT_BITS),
      .DELAY(AtScaled + 1)
  ) u_high (.clk, .fills, .fill_row, .fill_part, .fill_data, .row, .numbers(high));

  if (SCALE_BITS > 0) begin : g_multiplied
    logic [BYTES*SCALE_BITS-1:0] scales;
    tde_tile_field #(
        .BYTES(BYTES), .DEPTH(DEPTH), .FIRST(Low + 2), .ITEMS(BYTES), .BITS(SCALE_BITS),
        .DELAY(DELAY)
    ) u_scales (.clk, .fills, .fill_row, .fill_part, .fill_data, .row, .numbers(scales));
    for (genvar i = 0; i < BYTES; i++) begin : g_item
      tde_tile_multiply #(.A_BITS(IN_BITS), .B_BITS(SCALE_BITS), .PIECES(PIECES)) u_multiply (
          .clk, .a(x[i*IN_BITS+:IN_BITS]), .b(scales[i*SCALE_BITS+:SCALE_BITS]),
          .product(products[i*ProductBits+:ProductBits])
      );
    end
  end else begin : g_shifted
    for (genvar i = 0; i < BYTES; i++) begin : g_item
      assign products[i*ProductBits+:ProductBits] = {x[i*IN_BITS+:IN_BITS], FixedScaleBits'(0)};
    end
  end

  for (genvar i = 0; i < BYTES; i++) begin : g_item
    wire signed [SHIFT_BITS-1:0] shift = shifts[i*SHIFT_BITS+:SHIFT_BITS];
    logic signed [ProductBits-1:0] scaled;
    logic signed [TotalBits-GuardBits-1:0] rounded;
    logic [GuardBits-1:0] unused_guard;

    tde_tile_shift #(.BITS(ProductBits), .PLACE_BITS(ExponentBits), .DEEP(DEEP)) u_scaled (
        .clk, .x(products[i*ProductBits+:ProductBits]),
        .places(exponents[i*ExponentBits+:ExponentBits]), .y(scaled)
    );
    always_ff @(posedge clk) {rounded, unused_guard} <= TotalBits'(scaled) + TotalBits'(shift);
    tde_tile_saturate #(
        .IN_BITS(TotalBits - GuardBits), .OUT_BITS(OUT_BITS), .DEEP(DEEP)
    ) u_saturate (.clk, .x(rounded), .low, .high, .y(y[i*OUT_BITS+:OUT_BITS]));
  end
endmodule

`default_nettype wire
