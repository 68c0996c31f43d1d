// One DSP with all its registers: sum = the low SUM_BITS of (a + d) * b + earlier, all signed.
// Without PRE_ADDS there is no d, and with it a + d must fit A_BITS. `earlier` is the cascade of the
// DSP before if CASCADED, and otherwise START. It is taken one cycle before the sum is there.
// Latency 3, and 1 more with PRE_ADDS.
//
// For UltraScale+, Yosys infers only a DSP's multiplier, and builds the registers and adders beside
// it. So with TDE_DSP48E2 defined this is the primitive, which hw_tests compares with the code below.
`default_nettype none

module tde_dsp #(
    parameter int                  A_BITS   = 25,
    parameter int                  B_BITS   = 9,
    parameter int                  SUM_BITS = 34,
    parameter bit                  PRE_ADDS = 1,
    parameter bit                  CASCADED = 1,
    parameter logic [SUM_BITS-1:0] START    = '0,

    localparam int CascadeBits = 48
) (
    input  wire                           clk,
    input  wire                           enable,
    input  wire signed  [     A_BITS-1:0] a,
    input  wire signed  [     A_BITS-1:0] d,
    input  wire signed  [     B_BITS-1:0] b,
    input  wire         [CascadeBits-1:0] in_cascade,
    output logic        [CascadeBits-1:0] out_cascade,
    output logic signed [   SUM_BITS-1:0] sum
);
  localparam int WideBits = 27, NarrowBits = 18;

  if (A_BITS < 1 || A_BITS > WideBits || B_BITS < 1 || B_BITS > NarrowBits) begin : g_check
    $error("A_BITS must be from 1 to 27 and B_BITS from 1 to 18, the multiplier's ports");
  end else if (SUM_BITS < 1 || SUM_BITS > CascadeBits) begin : g_check
    $error("SUM_BITS must be from 1 to 48, the width of the adder");
  end

`ifdef TDE_DSP48E2
  localparam int APortBits = 30;
  localparam int PreAdds = PRE_ADDS ? 1 : 0;
  wire [CascadeBits-1:0] whole;

  DSP48E2 #(
      .AMULTSEL(PRE_ADDS ? "AD" : "A"), .AREG(1), .ACASCREG(1), .DREG(PreAdds), .ADREG(PreAdds),
      .BREG(1 + PreAdds), .BCASCREG(1 + PreAdds), .CREG(0), .MREG(1), .PREG(1),
      .INMODEREG(0), .OPMODEREG(0), .ALUMODEREG(0), .CARRYINREG(0), .CARRYINSELREG(0)
  ) u_dsp (
      .CLK(clk), .A(APortBits'(a)), .D(PRE_ADDS ? WideBits'(d) : WideBits'(0)), .B(NarrowBits'(b)),
      .C(CascadeBits'(START)), .PCIN(in_cascade), .PCOUT(out_cascade), .P(whole),
      .INMODE({2'b00, PRE_ADDS, 2'b00}), .ALUMODE(4'b0000),
      .OPMODE(CASCADED ? 9'b00_001_01_01 : 9'b00_011_01_01),  // W = 0; Z = PCIN or C; Y, X = M
      .CARRYINSEL(3'b000), .CARRYIN(1'b0), .CARRYCASCIN(1'b0), .MULTSIGNIN(1'b0),
      .ACIN(APortBits'(0)), .BCIN(NarrowBits'(0)),
      .CEA1(1'b0), .CEA2(enable), .CED(enable), .CEAD(enable), .CEB1(enable), .CEB2(enable),
      .CEM(enable), .CEP(enable),
      .CEC(1'b0), .CEALUMODE(1'b0), .CECARRYIN(1'b0), .CECTRL(1'b0), .CEINMODE(1'b0),
      .RSTA(1'b0), .RSTB(1'b0), .RSTC(1'b0), .RSTD(1'b0), .RSTM(1'b0), .RSTP(1'b0),
      .RSTALLCARRYIN(1'b0), .RSTALUMODE(1'b0), .RSTCTRL(1'b0), .RSTINMODE(1'b0)
  );

  assign sum = whole[SUM_BITS-1:0];
`else
  logic signed [A_BITS-1:0] a_held, wide;
  logic signed [B_BITS-1:0] b_held, narrow;
  // With copies of its sign in this register, Yosys would leave the adder outside the DSP.
  localparam int ProductBits = A_BITS + B_BITS < SUM_BITS ? A_BITS + B_BITS : SUM_BITS;
  logic signed [ProductBits-1:0] product;
  wire signed [SUM_BITS-1:0] earlier = CASCADED ? in_cascade[SUM_BITS-1:0] : START;
  wire unused_inputs = &{d, in_cascade};

  if (PRE_ADDS) begin : g_pre_adder
    logic signed [A_BITS-1:0] d_held;
    always_ff @(posedge clk) begin
      if (enable) begin
        d_held <= d;
        wide   <= a_held + d_held;
        narrow <= b_held;
      end
    end
  end else begin : g_direct
    assign {wide, narrow} = {a_held, b_held};
  end

  always_ff @(posedge clk) begin
    if (enable) begin
      {a_held, b_held} <= {a, b};
      product <= ProductBits'(wide * narrow);
      sum <= SUM_BITS'(product) + earlier;
    end
  end

  assign out_cascade = CascadeBits'(sum);
`endif
endmodule

`default_nettype wire
