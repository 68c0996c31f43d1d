// The output port: BEATS beats of a result, then its status beat with TLAST. Bit 1 of the status
// is the frame's `bad` word. Bit 0 is tde_reject's verdict, if there are SCORES. The other bits are
// 0. Latency 1, interval 1.
`default_nettype none

module tde_send #(
    parameter     THRESHOLD      = "threshold.mem",
    parameter int BEAT_BITS      = 32,
    parameter int BEATS          = 3,
    parameter int SLOT_BITS      = 32,
    parameter int POSITION_BEATS = 3,
    parameter int FIRST_SCORE    = 1,
    parameter int SCORES         = 1,
    parameter int SUM_BITS       = 27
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
  logic at_status, reject;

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

  if (SCORES > 0) begin : g_reject
    tde_reject #(
        .THRESHOLD(THRESHOLD), .SLOTS(BEAT_BITS / SLOT_BITS), .SLOT_BITS(SLOT_BITS),
        .POSITION_BEATS(POSITION_BEATS), .FIRST(FIRST_SCORE), .SCORES(SCORES), .SUM_BITS(SUM_BITS)
    ) u_reject (
        .clk(clk), .rst_n(rst_n), .step(room && offered), .clear(at_status), .beat(in_data),
        .reject(reject)
    );
  end else begin : g_accept
    assign reject = 1'b0;
  end

  always_ff @(posedge clk) begin
    if (room) begin
      out_data <= at_status ? BEAT_BITS'({bad_data, reject}) : in_data;
      out_last <= at_status;
    end
  end
endmodule

`default_nettype wire
