// product = a * b, all signed, in one multiplier. Latency 2: its operand and product registers.
//
// On an ECP5, Yosys would build those registers beside the multiplier, and one cycle would have to
// cover the way there and back. So with TDE_MULT18X18D defined this is the primitive.
`default_nettype none

module tde_multiply_piece #(
    parameter int A_BITS = 9,
    parameter int B_BITS = 8
) (
    input  wire                             clk,
    input  wire                             enable,
    input  wire signed  [       A_BITS-1:0] a,
    input  wire signed  [       B_BITS-1:0] b,
    output logic signed [A_BITS+B_BITS-1:0] product
);
  if (A_BITS < 1 || B_BITS < 1) begin : g_check
    $error("A_BITS and B_BITS must be at least 1");
  end

`ifdef TDE_MULT18X18D
  localparam int PortBits = 18;
  // At the top of their ports, as the zeros below them need no wires and copies of a sign would.
  wire [PortBits-1:0] x = PortBits'(a) << PortBits - A_BITS, y = PortBits'(b) << PortBits - B_BITS;
  wire [2*PortBits-1:0] p;

  MULT18X18D #(
      .REG_INPUTA_CLK("CLK0"), .REG_INPUTB_CLK("CLK0"), .REG_OUTPUT_CLK("CLK0")
  ) u_multiplier (
      .A0(x[0]), .A1(x[1]), .A2(x[2]), .A3(x[3]), .A4(x[4]), .A5(x[5]),
      .A6(x[6]), .A7(x[7]), .A8(x[8]), .A9(x[9]), .A10(x[10]), .A11(x[11]),
      .A12(x[12]), .A13(x[13]), .A14(x[14]), .A15(x[15]), .A16(x[16]), .A17(x[17]),
      .B0(y[0]), .B1(y[1]), .B2(y[2]), .B3(y[3]), .B4(y[4]), .B5(y[5]),
      .B6(y[6]), .B7(y[7]), .B8(y[8]), .B9(y[9]), .B10(y[10]), .B11(y[11]),
      .B12(y[12]), .B13(y[13]), .B14(y[14]), .B15(y[15]), .B16(y[16]), .B17(y[17]),
      .C0(1'b0), .C1(1'b0), .C2(1'b0), .C3(1'b0), .C4(1'b0), .C5(1'b0),
      .C6(1'b0), .C7(1'b0), .C8(1'b0), .C9(1'b0), .C10(1'b0), .C11(1'b0),
      .C12(1'b0), .C13(1'b0), .C14(1'b0), .C15(1'b0), .C16(1'b0), .C17(1'b0),
      .P0(p[0]), .P1(p[1]), .P2(p[2]), .P3(p[3]), .P4(p[4]), .P5(p[5]),
      .P6(p[6]), .P7(p[7]), .P8(p[8]), .P9(p[9]), .P10(p[10]), .P11(p[11]),
      .P12(p[12]), .P13(p[13]), .P14(p[14]), .P15(p[15]), .P16(p[16]), .P17(p[17]),
      .P18(p[18]), .P19(p[19]), .P20(p[20]), .P21(p[21]), .P22(p[22]), .P23(p[23]),
      .P24(p[24]), .P25(p[25]), .P26(p[26]), .P27(p[27]), .P28(p[28]), .P29(p[29]),
      .P30(p[30]), .P31(p[31]), .P32(p[32]), .P33(p[33]), .P34(p[34]), .P35(p[35]),
      .SIGNEDA(1'b1), .SIGNEDB(1'b1), .SOURCEA(1'b0), .SOURCEB(1'b0),
      .CLK0(clk), .CE0(enable), .RST0(1'b0)
  );

  assign product = p[2*PortBits-1-:A_BITS+B_BITS];
`else
  logic signed [A_BITS-1:0] a_held;
  logic signed [B_BITS-1:0] b_held;

  always_ff @(posedge clk) begin
    if (enable) begin
      {a_held, b_held} <= {a, b};
      product <= a_held * b_held;
    end
  end
`endif
endmodule

`default_nettype wire
