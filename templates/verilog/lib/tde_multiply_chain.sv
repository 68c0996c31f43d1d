// sums[j][i] = the sum over k of x[k][i] * w[k][j], in a chain of LENGTH DSPs, for one or two x and
// one or two signed w in each. The operands of link k must come k cycles after those of link 0.
// Each sum must fit FIELD_BITS, signed, and two packed operands must fit WIDE_BITS, the wide port.
//
// The operands are spaced so that every sum has a field of its own. A negative sum would borrow from
// the next one. The first link adds half of each field's range, which prevents that; inverting each
// field's top bit then removes that half again.
//
// Latency 3 from the last link's operands, and 1 more where the DSPs' pre-adders pack them: with two
// w, or two signed x.
`default_nettype none

module tde_multiply_chain #(
    parameter int LENGTH     = 3,
    parameter int XS         = 1,
    parameter int WS         = 2,
    parameter int X_BITS     = 8,
    parameter bit X_SIGNED   = 0,
    parameter int W_BITS     = 8,
    parameter int FIELD_BITS = 18,
    parameter int WIDE_BITS  = 27
) (
    input  wire                         clk,
    input  wire                         enable,
    input  wire  [LENGTH*XS*X_BITS-1:0] x,
    input  wire  [LENGTH*WS*W_BITS-1:0] w,
    output logic [WS*XS*FIELD_BITS-1:0] sums
);
  localparam int Bits = WS * XS * FIELD_BITS;
  localparam int CascadeBits = 48;
  localparam int CodeBits = X_SIGNED ? X_BITS : X_BITS + 1;
  localparam int XsBits = XS == 1 ? CodeBits : X_BITS + 1 + FIELD_BITS;
  localparam int WsBits = W_BITS + (WS - 1) * (1 + XS * FIELD_BITS);
  localparam bit WideWeights = WsBits > XsBits;
  localparam int Wider = WideWeights ? WsBits : XsBits;
  localparam int ABits = Wider < WIDE_BITS ? Wider : WIDE_BITS;
  localparam int BBits = WideWeights ? XsBits : WsBits;
  localparam logic [Bits-1:0] Halves = {(WS * XS) {FIELD_BITS'(1)}} << (FIELD_BITS - 1) << 1 >> 1;

  if (LENGTH < 1 || XS < 1 || XS > 2 || WS < 1 || WS > 2) begin : g_check
    $error("LENGTH must be at least 1, and XS and WS must each be 1 or 2");
  end else if (FIELD_BITS <= X_BITS || FIELD_BITS < W_BITS) begin : g_check
    $error("FIELD_BITS must exceed X_BITS and reach W_BITS, or the packed operands overlap");
  end

  for (genvar k = 0; k < LENGTH; k++) begin : g_link
    wire [X_BITS-1:0] first_code = x[k*XS*X_BITS+:X_BITS];
    wire [X_BITS-1:0] second_code = x[(k*XS+XS-1)*X_BITS+:X_BITS];
    // verilator lint_off UNUSEDSIGNAL
    // A link uses its second operands only where there are two, and passes on either its cascade or
    // its sum.
    wire signed [X_BITS:0] first_x = {X_SIGNED && first_code[X_BITS-1], first_code};
    wire signed [X_BITS:0] second_x = {X_SIGNED && second_code[X_BITS-1], second_code};
    wire signed [W_BITS-1:0] first_w = w[k*WS*W_BITS+:W_BITS];
    wire signed [W_BITS-1:0] second_w = w[(k*WS+WS-1)*W_BITS+:W_BITS];
    logic [CascadeBits-1:0] earlier, cascade;
    logic [Bits-1:0] sum;
    // verilator lint_on UNUSEDSIGNAL
    logic [ABits-1:0] a, d;
    logic [BBits-1:0] b;

    if (WS == 2) begin : g_two_w
      assign a = ABits'(second_w) << XS * FIELD_BITS;
      assign d = ABits'(first_w);
    end else if (XS == 2 && X_SIGNED) begin : g_two_signed_x
      assign a = ABits'(second_x) << FIELD_BITS;
      assign d = ABits'(first_x);
    end else if (XS == 2) begin : g_two_x
      assign a = ABits'({second_x, FIELD_BITS'(first_x)});
      assign d = '0;
    end else begin : g_alone
      assign a = WideWeights ? ABits'(first_w) : ABits'(first_x);
      assign d = '0;
    end

    if (!WideWeights) begin : g_narrow_w
      assign b = first_w;
    end else if (XS == 1) begin : g_narrow_x
      assign b = BBits'(first_x);
    end else begin : g_packed_x  // the narrow port has no pre-adder
      assign b = {second_x - (X_BITS + 1)'(first_x[X_BITS]), FIELD_BITS'(first_x)};
    end

    if (k == 0) begin : g_first
      assign earlier = '0;
    end else begin : g_next
      assign earlier = g_link[k-1].cascade;
    end

    tde_dsp #(
        .A_BITS(ABits), .B_BITS(BBits), .SUM_BITS(Bits), .PRE_ADDS(WS == 2 || (XS == 2 && X_SIGNED)),
        .CASCADED(k > 0), .START(k > 0 ? Bits'(0) : Halves)
    ) u_dsp (
        .clk(clk), .enable(enable), .a(a), .d(d), .b(b),
        .in_cascade(earlier), .out_cascade(cascade), .sum(sum)
    );
  end

  assign sums = g_link[LENGTH-1].sum ^ Halves;
endmodule

`default_nettype wire
