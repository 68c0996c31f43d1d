// y = a piecewise-linear function of x for BYTES channels, or x itself. tde_curve has the equation.
//
// Here the shape comes from part FIRST of a table row, a byte each: whether there is a function,
// its segment bits and its step bits, and then two bytes for its first row of knots. A knot's word
// has the base in its low 32 bits, and the rise in the next. x comes DELAY + 1 cycles after its
// `row`. Latency 11 + PIECES + 3 * DEEP.
`default_nettype none

module tde_tile_curve #(
    parameter int BYTES         = 8,
    parameter int DEPTH         = 64,
    parameter int FIRST         = 0,
    parameter int DELAY         = 0,
    parameter int BITS          = 32,  // of x and y
    parameter int INPUT_BITS    = 16,  // of an x that goes through a function
    parameter int FRACTION_BITS = 8,   // of the widest segment
    parameter int KNOT_BITS     = 16,
    parameter int KNOTS         = 1024,
    parameter int PIECES        = 1,   // of the multiplier
    parameter int DEEP          = 1,

    localparam int Byte     = 8,
    localparam int AtBits   = 16,
    localparam int PartBits = 6,
    localparam int RowBits  = $clog2(DEPTH)
) (
    input  wire                   clk,
    input  wire                   fills,
    input  wire                   fills_knots,
    input  wire  [    AtBits-1:0] fill_at,
    input  wire  [  PartBits-1:0] fill_part,
    input  wire  [BYTES*Byte-1:0] fill_data,
    input  wire  [   RowBits-1:0] row,
    input  wire  [BYTES*BITS-1:0] x,
    output logic [BYTES*BITS-1:0] y
);
  localparam int HalfWord = 32, CountBits = $clog2(INPUT_BITS + 1);
  localparam int ProductBits = KNOT_BITS + FRACTION_BITS + 1;
  // The cycles after x at which each value is there.
  localparam int AtWidth = 3, AtFraction = 4, AtKnot = 6 + 2 * DEEP;
  localparam int AtProduct = AtKnot + PIECES + 2, AtHalves = AtProduct + 1 + DEEP;
  localparam int AtCurved = AtHalves + 1;

  if (KNOT_BITS > HalfWord || INPUT_BITS > BITS || FRACTION_BITS < 1) begin : g_check
    $error("KNOT_BITS must be at most 32, INPUT_BITS at most BITS, and FRACTION_BITS at least 1");
  end

  logic [AtBits-1:0] first_knot, late_first_knot;
  logic [Byte-1:0] is_on, segment_bits, step_bits, even_bits, late_segment_bits;
  logic [CountBits-1:0] late_step_bits;
  logic [BYTES*BITS-1:0] plain;
  logic applies;

  tde_tile_field #(
      .BYTES(BYTES), .DEPTH(DEPTH), .FIRST(FIRST), .ITEMS(1), .BITS(AtBits + 3 * Byte),
      .DELAY(DELAY)
  ) u_shape (
      .clk, .fills, .fill_row(fill_at[RowBits-1:0]), .fill_part, .fill_data, .row,
      .numbers({first_knot, step_bits, segment_bits, is_on})
  );
  tde_delay #(.WIDTH(1 + BYTES * BITS), .CYCLES(AtCurved)) u_plain (
      .clk(clk), .enable(1'b1), .in_data({is_on != '0, x}), .out_data({applies, plain})
  );
  tde_tile_delay #(.WIDTH(Byte + CountBits), .CYCLES(AtWidth - 1)) u_bits (
      .clk, .in_data({segment_bits, step_bits[CountBits-1:0]}),
      .out_data({late_segment_bits, late_step_bits})
  );
  tde_tile_delay #(.WIDTH(AtBits), .CYCLES(AtWidth)) u_first_knot (
      .clk, .in_data(first_knot), .out_data(late_first_knot)
  );

  always_ff @(posedge clk) even_bits <= segment_bits + step_bits + 1'b1;

  for (genvar i = 0; i < BYTES; i++) begin : g_item
    logic [INPUT_BITS-1:0] code;
    logic [CountBits-1:0] top_place, length, octave, width, late_width;
    logic [AtBits-1:0] skipped, origin, index, segment;
    logic [FRACTION_BITS-1:0] fraction, late_fraction;
    logic signed [KNOT_BITS-1:0] base, rise, late_base;
    logic signed [ProductBits-1:0] product;
    // verilator lint_off UNUSEDSIGNAL
    // After the shift it is no larger than the rise.
    logic signed [ProductBits:0] halves;
    // verilator lint_on UNUSEDSIGNAL
    logic [BITS-1:0] curved;
    logic unused_half;

    always_comb begin
      top_place = '0;
      for (int place = 0; place < INPUT_BITS; place++) begin
        if (x[i*BITS+place]) top_place = CountBits'(place + 1);
      end
    end

    always_ff @(posedge clk) begin
      length   <= top_place;
      octave   <= Byte'(length) > even_bits ? length - CountBits'(even_bits) : '0;
      width    <= octave + late_step_bits;
      skipped  <= AtBits'(octave) << late_segment_bits;
      origin   <= late_first_knot + skipped;
      index    <= AtBits'({AtBits'(0), code} >> width);
      fraction <= FRACTION_BITS'(code) & ~({FRACTION_BITS{1'b1}} << width);
      segment  <= origin + index;
      // The bit below the base rounds.
      {curved, unused_half} <= {BITS'(late_base), 1'b1} + (BITS + 1)'(halves);
      y[i*BITS+:BITS] <= applies ? curved : plain[i*BITS+:BITS];
    end
    tde_tile_delay #(.WIDTH(INPUT_BITS), .CYCLES(AtWidth)) u_code (
        .clk, .in_data(x[i*BITS+:INPUT_BITS]), .out_data(code)
    );
    tde_tile_buffer #(.WIDTH(2 * KNOT_BITS), .DEPTH(KNOTS), .DEEP(DEEP)) u_knots (
        .clk(clk), .write(fills_knots), .write_at(fill_at),
        .in_data({fill_data[HalfWord+:KNOT_BITS], fill_data[KNOT_BITS-1:0]}),
        .read_at(segment), .out_data({rise, base})
    );
    tde_delay #(.WIDTH(FRACTION_BITS), .CYCLES(AtKnot - AtFraction)) u_fraction (
        .clk, .enable(1'b1), .in_data(fraction), .out_data(late_fraction)
    );
    tde_tile_multiply #(
        .A_BITS(KNOT_BITS), .B_BITS(FRACTION_BITS + 1), .PIECES(PIECES)
    ) u_multiply (.clk, .a(rise), .b({1'b0, late_fraction}), .product);
    tde_tile_delay #(.WIDTH(CountBits), .CYCLES(AtProduct - AtWidth)) u_width (
        .clk, .in_data(width), .out_data(late_width)
    );
    tde_tile_shift #(.BITS(ProductBits + 1), .PLACE_BITS(CountBits), .DEEP(DEEP)) u_halves (
        .clk, .x({product, 1'b0}), .places(late_width), .y(halves)
    );
    tde_tile_delay #(.WIDTH(KNOT_BITS), .CYCLES(AtHalves - AtKnot)) u_base (
        .clk, .in_data(base), .out_data(late_base)
    );
  end
endmodule

`default_nettype wire
