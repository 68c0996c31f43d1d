// Each result is the next BEATS input words, and then, with TLAST, the next `bad` word beside the
// reject flag. With a score, which is the last beat, that flag is score > 5 or out_of_range.
module prove_send #(
    parameter int BEATS  = 2,
    parameter int SCORES = 1
) (
    input wire clk,
    input wire out_ready
);
  localparam int BeatBits = 4, Threshold = 5;  // as in threshold.mem

  wire rst_n, in_valid, in_ready, in_fresh, bad_valid, bad_ready, bad_fresh, out_valid, out_last;
  wire [BeatBits-1:0] in_data, out_data;
  wire [1:0] bad_data;
  logic [$clog2(BEATS+1)-1:0] place;  // of the next output beat
  logic [BeatBits-1:0] score;

  wire at_status = place == BEATS;
  wire reject = SCORES > 0 && (score > Threshold || out_data[2]);

  always_ff @(posedge clk) begin
    if (!rst_n) place <= '0;
    else if (out_valid && out_ready) {place, score} <= {at_status ? '0 : place + 1'b1, out_data};
  end

  any_reset u_reset (.*);
  tde_send #(
      .THRESHOLD("threshold.mem"), .BEAT_BITS(BeatBits), .BEATS(BEATS), .SLOT_BITS(BeatBits),
      .POSITION_BEATS(BEATS), .FIRST_SCORE(BEATS - 1), .SCORES(SCORES), .SUM_BITS(BeatBits)
  ) u_send (.*, .load('0));
  // Each input may wait while the other one has its turn.
  any_source #(.WIDTH(BeatBits), .PATIENCE(2)) u_in (
      .*, .valid(in_valid), .ready(in_ready), .data(in_data), .fresh(in_fresh),
      .excused(out_valid ? !out_ready : at_status && !bad_valid)
  );
  any_source #(.WIDTH(2), .PATIENCE(BEATS)) u_bad (
      .*, .valid(bad_valid), .ready(bad_ready), .data(bad_data), .fresh(bad_fresh),
      .excused((out_valid && !out_ready) || (in_ready && !in_valid))
  );
  checked_stream #(.WIDTH(BeatBits), .CAPACITY(2), .PATIENCE(1)) u_beats (
      .*, .count(in_fresh), .words(in_data), .valid(out_valid && !at_status), .ready(out_ready),
      .data(out_data), .excused(at_status)
  );
  checked_stream #(.WIDTH(2), .CAPACITY(2), .PATIENCE(1)) u_status (
      .*, .count(bad_fresh), .words(bad_data), .valid(out_valid && at_status), .ready(out_ready),
      .data(out_data[2:1]), .excused(!at_status)
  );

  always_comb begin
    if (rst_n && out_valid) begin
      marks_the_last_beat: assert (out_last == at_status);
      sets_the_reject_flag: assert (!at_status || {out_data[3], out_data[0]} == {1'b0, reject});
      rejects_on_a_score: cover (SCORES == 0 || (at_status && out_data == 1));
    end
  end
endmodule
