// A gate of a recurrent cell: y = sigmoid(term + round(sum / 2**SHIFT)). Rounds half up.
//
// The argument saturates to GATE_BITS, and the curve starts at its lowest code. Latency
// SUM_CYCLES + 7, or + 11 if DEEP. Interval 1.
`default_nettype none

module tde_gate #(
    parameter     BASES        = "bases.mem",
    parameter     RISES        = "rises.mem",
    parameter int TERM_BITS    = 20,
    parameter int SUM_BITS     = 18,
    parameter int SHIFT        = 2,   // a negative one shifts left
    parameter int SUM_CYCLES   = 1,   // registers between the sum and the saturation
    parameter bit DEEP         = 0,
    parameter int GATE_BITS    = 17,
    parameter int Y_BITS       = 17,
    parameter int INPUT_BITS   = 17,
    parameter int SEGMENT_BITS = 8,
    parameter int STEP_BITS    = 8,
    parameter int RISE_BITS    = 12
) (
    input  wire                         clk,
    input  wire                         enable,
    input  wire signed  [TERM_BITS-1:0] term,
    input  wire signed  [ SUM_BITS-1:0] sum,
    output logic        [   Y_BITS-1:0] y
);
  localparam int Left = SHIFT < 0 ? -SHIFT : 0;
  localparam int Right = SHIFT > 0 ? SHIFT : 0;
  localparam int TermEnd = TERM_BITS + Right, SumEnd = SUM_BITS + Left;
  localparam int Wide = (TermEnd > SumEnd ? TermEnd : SumEnd) + 1, ZBits = Wide - Right;
  localparam logic [GATE_BITS-1:0] Lowest = GATE_BITS'(1) << (GATE_BITS - 1);

  if (TERM_BITS < 1 || SUM_BITS < 1 || GATE_BITS < 1) begin : g_check
    $error("TERM_BITS, SUM_BITS and GATE_BITS must be at least 1");
  end

  logic [ZBits-1:0] z;
  logic [GATE_BITS-1:0] limited;

  // The half that rounds lies below the term, so one adder does both.
  wire [Wide-1:0] raised = Wide'((Wide + 1)'($signed({term, 1'b1})) << Right >> 1);
  wire [Wide-1:0] total = raised + (Wide'(sum) << Left);

  tde_delay #(.WIDTH(ZBits), .CYCLES(SUM_CYCLES)) u_z (
      .clk(clk), .enable(enable), .in_data(ZBits'(total >> Right)), .out_data(z)
  );
  tde_saturate #(.IN_BITS(ZBits), .OUT_BITS(GATE_BITS), .SIGNED(1)) u_limited (
      .clk(clk), .enable(enable), .x(z), .low(Lowest), .high(~Lowest), .y(limited)
  );
  tde_curve #(
      .BASES(BASES), .RISES(RISES), .X_BITS(GATE_BITS), .Y_BITS(Y_BITS),
      .INPUT_BITS(INPUT_BITS), .SEGMENT_BITS(SEGMENT_BITS),
      .STEP_BITS(STEP_BITS), .RISE_BITS(RISE_BITS), .CYCLES(DEEP ? 10 : 6)
  ) u_curve (
      .clk(clk), .enable(enable), .x(limited ^ Lowest), .y(y)
  );
endmodule

`default_nettype wire
