// The output port: BEATS beats of a result, then its status beat with TLAST. Bit 1 of the status
// is the frame's `bad` word, and the other bits are 0. Latency 1, interval 1.
`default_nettype none

module tde_send #(
    parameter int BEAT_BITS = 32,
    parameter int BEATS     = 3
) (
    input  wire                  clk,
    input  wire                  rst_n,
    input  wire                  in_valid,
    output logic                 in_ready,
    input  wire  [BEAT_BITS-1:0] in_data,
    input  wire                  bad_valid,
    output logic                 bad_ready,
    input  wire                  bad_data,
    output logic                 out_valid,
    input  wire                  out_ready,
    output logic [BEAT_BITS-1:0] out_data,
    output logic                 out_last
);
  logic at_status;

  wire room = !out_valid || out_ready;
  wire offered = at_status ? bad_valid : in_valid;

  assign in_ready  = room && !at_status;
  assign bad_ready = room && at_status;

  tde_last #(.COUNT(BEATS + 1)) u_beat (
      .clk(clk), .rst_n(rst_n), .step(room && offered), .last(at_status)
  );
  tde_valid_delay #(.CYCLES(1)) u_valid (
      .clk(clk), .rst_n(rst_n), .enable(room), .in_valid(offered), .out_valid(out_valid)
  );

  always_ff @(posedge clk) begin
    if (room) begin
      out_data <= at_status ? BEAT_BITS'({bad_data, 1'b0}) : in_data;
      out_last <= at_status;
    end
  end
endmodule

`default_nettype wire
