// A register slice, which cuts the combinational paths along a stream. Interval 1.
// With BACKWARD, in_ready is a register, and a word that cannot go on is kept: latency 0.
// With FORWARD, out_valid and out_data are registers: latency 1.
`default_nettype none

module tde_slice #(
    parameter int WIDTH    = 8,
    parameter bit BACKWARD = 1,
    parameter bit FORWARD  = 0
) (
    input  wire              clk,
    input  wire              rst_n,
    input  wire              in_valid,
    output logic             in_ready,
    input  wire  [WIDTH-1:0] in_data,
    output logic             out_valid,
    input  wire              out_ready,
    output logic [WIDTH-1:0] out_data
);
  if (WIDTH < 1 || !(BACKWARD || FORWARD)) begin : g_check
    $error("WIDTH must be at least 1, and BACKWARD or FORWARD set, as the slice is only wires otherwise");
  end

  logic valid, ready;
  logic [WIDTH-1:0] data;

  if (BACKWARD) begin : g_backward
    logic [WIDTH-1:0] kept;
    assign valid = in_valid || !in_ready;
    assign data  = in_ready ? in_data : kept;
    always_ff @(posedge clk) begin
      in_ready <= !rst_n || ready || !valid;
      kept     <= data;
    end
  end else begin : g_backward
    assign valid    = in_valid;
    assign data     = in_data;
    assign in_ready = ready;
  end

  if (FORWARD) begin : g_forward
    assign ready = !out_valid || out_ready;
    always_ff @(posedge clk) begin
      out_valid <= rst_n && (valid || !ready);
      if (ready) out_data <= data;
    end
  end else begin : g_forward
    assign out_valid = valid;
    assign out_data  = data;
    assign ready     = out_ready;
  end
endmodule

`default_nettype wire
