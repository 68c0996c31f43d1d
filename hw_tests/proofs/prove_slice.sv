// The register slice passes every word on, and waits only while its output is stalled.
module prove_slice #(
    parameter int WIDTH    = 2,
    parameter bit BACKWARD = 1,
    parameter bit FORWARD  = 1
) (
    input wire clk,
    input wire out_ready
);
  wire rst_n, in_valid, in_ready, fresh, out_valid;
  wire [WIDTH-1:0] in_data, out_data;

  any_reset u_reset (.*);
  tde_slice #(.WIDTH(WIDTH), .BACKWARD(BACKWARD), .FORWARD(FORWARD)) u_slice (.*);
  any_source #(.WIDTH(WIDTH), .PATIENCE(BACKWARD)) u_in (
      .*, .valid(in_valid), .ready(in_ready), .data(in_data), .excused(out_valid && !out_ready)
  );
  checked_stream #(.WIDTH(WIDTH), .CAPACITY(1 + BACKWARD + FORWARD), .PATIENCE(FORWARD)) u_out (
      .*, .count(fresh), .words(in_data), .valid(out_valid), .ready(out_ready), .data(out_data),
      .excused(1'b0)
  );
endmodule
