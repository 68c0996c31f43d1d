// Says when a line buffer makes a `wanted` read, and when the pipeline behind its ring advances.
// With a GROUP of 0 that pipeline stalls while its output waits. Otherwise it never does, and the
// reads pass a tde_valve whose `room` is out_ready.
`default_nettype none

module tde_fetch #(
    parameter int GROUP  = 0,
    parameter int PERIOD = 0
) (
    input  wire  clk,
    input  wire  rst_n,
    input  wire  wanted,
    input  wire  out_valid,
    input  wire  out_ready,
    output logic fetch,
    output logic advance
);
  if (GROUP == 0 && PERIOD != 0) begin : g_check
    $error("PERIOD must be 0 without a GROUP, as only a valve paces the reads");
  end

  if (GROUP == 0) begin : g_stalling
    wire unused_ports = &{clk, rst_n};
    assign advance = !out_valid || out_ready;
    assign fetch   = wanted && advance;
  end else begin : g_free
    logic unused_is_open;
    wire  unused_port = out_valid;
    assign advance = 1'b1;
    tde_valve #(.GROUP(GROUP), .PERIOD(PERIOD)) u_valve (
        .clk(clk), .rst_n(rst_n), .room(out_ready), .in_valid(wanted), .in_ready(unused_is_open),
        .out_valid(fetch), .out_ready(1'b1)
    );
  end
endmodule

`default_nettype wire
