// out[i] = the largest in[tap][i] over a word's taps and over STEPS words.
// Latency $clog2(TAPS) + 1, one input word a cycle. in_data is [TAPS][ITEMS][BITS].
`default_nettype none

module tde_pool #(
    parameter int TAPS   = 2,
    parameter int ITEMS  = 3,
    parameter int STEPS  = 2,
    parameter int BITS   = 8,
    parameter bit SIGNED = 0
) (
    input  wire                        clk,
    input  wire                        rst_n,
    input  wire                        in_valid,
    output logic                       in_ready,
    input  wire  [TAPS*ITEMS*BITS-1:0] in_data,
    output logic                       out_valid,
    input  wire                        out_ready,
    output logic [     ITEMS*BITS-1:0] out_data
);
  assign in_ready = !out_valid || out_ready;

  tde_reduce #(
      .OPERATION("max"), .WAYS(TAPS), .ITEMS(ITEMS), .STEPS(STEPS), .FOLDS(1),
      .SIGNED(SIGNED), .IN_BITS(BITS), .OUT_BITS(BITS)
  ) u_largest (
      .clk(clk), .rst_n(rst_n), .enable(in_ready),
      .in_valid(in_valid), .in_data(in_data), .out_valid(out_valid), .out_data(out_data)
  );
endmodule

`default_nettype wire
