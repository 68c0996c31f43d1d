// Lets words into a run of pipelines that never stall. The data goes around it. Latency 0.
//
// It closes a cycle after `room` falls; the buffer at the run's end takes the words still on their
// way. The last of each GROUP words also waits until PERIOD cycles after the last of the group
// before. That leaves time for a stage of the run that answers a word with several.
`default_nettype none

module tde_valve #(
    parameter int GROUP  = 2,
    parameter int PERIOD = 5
) (
    input  wire  clk,
    input  wire  rst_n,
    input  wire  room,
    input  wire  in_valid,
    output logic in_ready,
    output logic out_valid,
    input  wire  out_ready
);
  if (GROUP < 1 || PERIOD < GROUP) begin : g_check
    $error("GROUP must be at least 1, and PERIOD at least GROUP, as a word takes a cycle");
  end

  logic is_open, holds_back;

  assign in_ready  = is_open && out_ready;
  assign out_valid = is_open && in_valid;

  always_ff @(posedge clk) is_open <= !rst_n || (room && !holds_back);

  if (PERIOD == GROUP) begin : g_unpaced
    assign holds_back = 1'b0;
  end else begin : g_paced
    localparam int Bits = $clog2(GROUP > 1 ? GROUP : 2);
    logic [Bits-1:0] word;
    logic last_word, early, period_ends;

    wire moves = in_valid && in_ready;
    // These two are the next cycle's values, so that is_open can be a register.
    wire next_last = moves ? GROUP == 1 || word == Bits'(GROUP - 2) : last_word;
    wire next_early = (moves && last_word) || (early && !period_ends);

    assign holds_back = next_last && next_early;

    tde_counter #(.COUNT(GROUP)) u_word (.clk(clk), .rst_n(rst_n), .step(moves), .index(word));
    tde_last #(.COUNT(PERIOD - 1)) u_period (
        .clk(clk), .rst_n(rst_n), .step(early), .last(period_ends)
    );

    always_ff @(posedge clk) begin
      last_word <= rst_n ? next_last : GROUP == 1;
      early     <= rst_n && next_early;
    end
  end
endmodule

`default_nettype wire
