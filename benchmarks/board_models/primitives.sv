// The ECP5's PLL and pad primitives, as far as LiteX's system uses them.
`timescale 1ns / 1ps

// It measures its input, and then runs freely. An undivided output is only there for the feedback.
module EHXPLLL #(
    parameter int CLKI_DIV = 1, CLKFB_DIV = 1, CLKOP_DIV = 1, CLKOS_DIV = 1, CLKOS2_DIV = 1,
    parameter int CLKOP_CPHASE = 0, CLKOS_CPHASE = 0, CLKOS2_CPHASE = 0,
    parameter int CLKOP_FPHASE = 0, CLKOS_FPHASE = 0, CLKOS2_FPHASE = 0,
    parameter string CLKOP_ENABLE = "", CLKOS_ENABLE = "", CLKOS2_ENABLE = "", FEEDBK_PATH = ""
) (
    input CLKI, RST, STDBY,
    output CLKOP, CLKOS, CLKOS2,
    output LOCK
);
  localparam int Dividers[3] = '{CLKOP_DIV, CLKOS_DIV, CLKOS2_DIV};
  localparam int Coarse[3] = '{CLKOP_CPHASE, CLKOS_CPHASE, CLKOS2_CPHASE};
  localparam int Fine[3] = '{CLKOP_FPHASE, CLKOS_FPHASE, CLKOS2_FPHASE};
  localparam int Feedback = FEEDBK_PATH == "INT_OP" ? 0 : FEEDBK_PATH == "INT_OS" ? 1 : 2;

  realtime first_edge, oscillator;
  logic runs = 0, is_locked = 0;

  initial begin
    #1 @(posedge CLKI) first_edge = $realtime;
    @(posedge CLKI) oscillator = ($realtime - first_edge) * CLKI_DIV / CLKFB_DIV / Dividers[Feedback];
    if (oscillator < 1.249 || oscillator > 2.501) $fatal(1, "The VCO is not within 400 to 800 MHz");
    runs = 1;
    #1000 is_locked = 1;
  end

  for (genvar i = 0; i < 3; i++) begin : g_output
    logic clock = 0;
    initial if (Dividers[i] > 1) begin
      @(posedge runs) #(oscillator * (1 + Coarse[i] - (Dividers[i] - 1) + Fine[i] / 8.0));
      forever #(oscillator * Dividers[i] / 2) clock = !clock;
    end
  end

  assign {CLKOP, CLKOS, CLKOS2} = {g_output[0].clock, g_output[1].clock, g_output[2].clock};
  assign LOCK = is_locked && !RST && !STDBY;
endmodule

module FD1S3BX (input CK, D, PD, output logic Q = 1);
  always @(posedge CK, posedge PD) Q <= PD || D;
endmodule

module OFS1P3BX (input SCLK, D, PD, SP, output logic Q = 1);
  always @(posedge SCLK) if (SP) Q <= PD || D;
endmodule

module IFS1P3BX (input SCLK, D, PD, SP, output logic Q = 1);
  always @(posedge SCLK) if (SP) Q <= PD || D;
endmodule

// Without its latency, as it only forwards a clock.
module ODDRX1F (input SCLK, D0, D1, output Q);
  assign Q = SCLK ? D0 : D1;
endmodule

module BB (inout B, input I, T, output O);
  assign B = T ? 1'bz : I;
  assign O = B;
endmodule
