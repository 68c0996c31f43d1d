// A piecewise-linear function: y = base + round(rise * share), where base and rise belong to the
// segment that x lies in, and share, from 0 to 1, is how far x is into that segment.
//
// x saturates at INPUT_BITS. The first 2 << SEGMENT_BITS segments are 1 << STEP_BITS wide; after
// them, each octave of x has 1 << SEGMENT_BITS segments. BASES (unsigned) and RISES (signed) have
// a row for each segment. Rounds half up. Latency CYCLES, interval 1. With 2 or 3 cycles, x
// should come from a register. With 2, y has none, and comes from the multiplier's adder.
`default_nettype none

module tde_curve #(
    parameter     BASES        = "bases.mem",
    parameter     RISES        = "rises.mem",
    parameter int X_BITS       = 14,
    parameter int INPUT_BITS   = 12,
    parameter int SEGMENT_BITS = 3,
    parameter int STEP_BITS    = 2,
    parameter int RISE_BITS    = 12,
    parameter int Y_BITS       = 16,
    parameter int CYCLES       = 6
) (
    input  wire               clk,
    input  wire               enable,
    input  wire  [X_BITS-1:0] x,
    output logic [Y_BITS-1:0] y
);
  localparam int TopOctave = INPUT_BITS - SEGMENT_BITS - STEP_BITS - 1;
  localparam int ShareBits = TopOctave + STEP_BITS;
  localparam int Segments = (TopOctave + 2) << SEGMENT_BITS;
  localparam int IndexBits = $clog2(Segments);
  localparam int OctaveBits = $clog2(TopOctave + 2);
  localparam int SumBits = Y_BITS + ShareBits;
  // The registers in finding the segment, those that only the deepest form has, and the product's.
  localparam int FindCycles = CYCLES > 3 ? 1 : 0, ExtraCycles = CYCLES > 6 ? 1 : 0;
  localparam int ProductCycles = CYCLES - 1 - 2 * (FindCycles + ExtraCycles);
  localparam logic [OctaveBits-1:0] FinePlaces = OctaveBits'(3);

  if (X_BITS < 1 || RISE_BITS < 1 || Y_BITS < 1) begin : g_check
    $error("X_BITS, RISE_BITS and Y_BITS must be at least 1");
  end else if (SEGMENT_BITS < 0 || STEP_BITS < 0 || TopOctave < 0) begin : g_check
    $error("INPUT_BITS must exceed SEGMENT_BITS + STEP_BITS, or the segments overrun the input");
  end else if (ShareBits < 1) begin : g_check
    $error("A segment must span several codes; a table of single codes is a tde_rom");
  end else if (CYCLES != 2 && CYCLES != 3 && CYCLES != 6 && CYCLES != 10) begin : g_check
    $error("CYCLES must be 2, 3, 6 or 10");
  end

  logic [INPUT_BITS-1:0] held, coarse;
  logic [OctaveBits-1:0] leading_octave, leading_places, octave, places, late_octave, fine_places;
  logic [IndexBits-1:0] segment;
  logic [ShareBits-1:0] share, share_at_rise;
  logic [Y_BITS-1:0] stored_base, base;
  logic [RISE_BITS-1:0] stored_rise, rise;
  logic [SumBits-1:0] sum;

  wire [INPUT_BITS-1:0] limited = |(x >> INPUT_BITS) ? '1 : INPUT_BITS'(x);

  // Normalizing x, as in floating point, gives `share` the same width in every octave. A segment's
  // number is then the octave, counted from 1 where x has a leading one, and the bits below that one.
  always_comb begin
    leading_octave = OctaveBits'(limited[SEGMENT_BITS+STEP_BITS]);
    leading_places = OctaveBits'(TopOctave);
    for (int i = 1; i <= TopOctave; i++) begin
      if (limited[SEGMENT_BITS+STEP_BITS+i]) begin
        leading_octave = OctaveBits'(i + 1);
        leading_places = OctaveBits'(TopOctave - i);
      end
    end
  end

  tde_delay #(.WIDTH(INPUT_BITS + 2 * OctaveBits), .CYCLES(FindCycles)) u_leading (
      .clk(clk), .enable(enable),
      .in_data({limited, leading_octave, leading_places}), .out_data({held, octave, places})
  );
  tde_delay #(.WIDTH(INPUT_BITS + 2 * OctaveBits), .CYCLES(ExtraCycles)) u_coarse (
      .clk(clk), .enable(enable),
      .in_data({held << (places & ~FinePlaces), octave, places & FinePlaces}),
      .out_data({coarse, late_octave, fine_places})
  );
  wire [INPUT_BITS-2:0] normalized = (INPUT_BITS - 1)'(coarse << fine_places);
  tde_delay #(.WIDTH(IndexBits + ShareBits), .CYCLES(FindCycles)) u_normalized (
      .clk(clk), .enable(enable), .in_data({late_octave, normalized}), .out_data({segment, share})
  );

  tde_rom #(.FILE(BASES), .WIDTH(Y_BITS), .DEPTH(Segments)) u_bases (
      .clk(clk), .enable(enable), .address(segment), .data(stored_base)
  );
  tde_rom #(.FILE(RISES), .WIDTH(RISE_BITS), .DEPTH(Segments)) u_rises (
      .clk(clk), .enable(enable), .address(segment), .data(stored_rise)
  );
  tde_delay #(.WIDTH(Y_BITS + RISE_BITS), .CYCLES(ExtraCycles)) u_row (
      .clk(clk), .enable(enable), .in_data({stored_base, stored_rise}), .out_data({base, rise})
  );
  tde_delay #(.WIDTH(ShareBits), .CYCLES(1 + ExtraCycles)) u_share (
      .clk(clk), .enable(enable), .in_data(share), .out_data(share_at_rise)
  );

  tde_product #(
      .A_BITS(RISE_BITS), .B_BITS(ShareBits + 1), .Y_BITS(SumBits), .CYCLES(ProductCycles)
  ) u_product (
      .clk(clk), .enable(enable), .a(rise), .b({1'b0, share_at_rise}),
      .c(SumBits'({base, 1'b1}) << (ShareBits - 1)), .y(sum)
  );

  assign y = Y_BITS'(sum >> ShareBits);
endmodule

`default_nettype wire
