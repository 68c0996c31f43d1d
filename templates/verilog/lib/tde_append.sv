// FIRST_WORDS words of `first`, then SECOND_WORDS words of `second`, and so on.
// Latency 0, interval 1.
`default_nettype none

module tde_append #(
    parameter int WIDTH        = 8,
    parameter int FIRST_WORDS  = 3,
    parameter int SECOND_WORDS = 2
) (
    input  wire              clk,
    input  wire              rst_n,
    input  wire              first_valid,
    output logic             first_ready,
    input  wire  [WIDTH-1:0] first_data,
    input  wire              second_valid,
    output logic             second_ready,
    input  wire  [WIDTH-1:0] second_data,
    output logic             out_valid,
    input  wire              out_ready,
    output logic [WIDTH-1:0] out_data
);
  logic at_second, first_ends, second_ends;
  wire send = out_valid && out_ready;

  assign out_valid    = at_second ? second_valid : first_valid;
  assign out_data     = at_second ? second_data : first_data;
  assign first_ready  = out_ready && !at_second;
  assign second_ready = out_ready && at_second;

  tde_last #(.COUNT(FIRST_WORDS)) u_first (
      .clk(clk), .rst_n(rst_n), .step(send && !at_second), .last(first_ends)
  );
  tde_last #(.COUNT(SECOND_WORDS)) u_second (
      .clk(clk), .rst_n(rst_n), .step(send && at_second), .last(second_ends)
  );

  always_ff @(posedge clk) begin
    if (!rst_n) at_second <= 1'b0;
    else if (send) at_second <= at_second ? !second_ends : first_ends;
  end
endmodule

`default_nettype wire
