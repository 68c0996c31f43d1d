// Each result is the next BEATS input words, and then, with TLAST, the next `bad` word beside the
// reject flag. With a score, which is the last word, that flag is score > 5 or out_of_range.
// With ONE_BEAT, the only word and the status are the two slots of one beat.
module prove_send #(
    parameter int BEATS    = 2,
    parameter int SCORES   = 1,
    parameter bit ONE_BEAT = 0
) (
    input wire clk,
    input wire out_ready
);
  localparam int SlotBits = 4, BeatBits = SlotBits << ONE_BEAT;
  localparam int Threshold = 5;  // as in threshold.mem

  wire rst_n, in_valid, in_ready, in_fresh, bad_valid, bad_ready, bad_fresh, out_valid, out_last;
  wire [BeatBits-1:0] in_data, out_data;
  wire [1:0] bad_data;
  logic [$clog2(BEATS+1)-1:0] place;  // of the next output beat
  logic [SlotBits-1:0] last_word;

  wire at_word = ONE_BEAT || place < BEATS, at_status = ONE_BEAT || place == BEATS;
  wire [SlotBits-1:0] word = out_data[0+:SlotBits], status = out_data[BeatBits-1-:SlotBits];
  wire reject = SCORES > 0 && ((ONE_BEAT ? word : last_word) > Threshold || status[2]);
  wire stalls = out_valid && !out_ready;

  always_ff @(posedge clk) begin
    if (!rst_n) place <= '0;
    else if (out_valid && out_ready) {place, last_word} <= {at_status ? '0 : place + 1'b1, word};
  end

  any_reset u_reset (.*);
  tde_send #(
      .THRESHOLD("threshold.mem"), .BEAT_BITS(BeatBits), .BEATS(BEATS), .SLOT_BITS(SlotBits),
      .POSITION_BEATS(BEATS), .FIRST_SCORE(BEATS - 1), .SCORES(SCORES), .SUM_BITS(SlotBits),
      .ONE_BEAT(ONE_BEAT)
  ) u_send (.*, .load('0));
  // Each input may wait while the other one is needed and has no word.
  any_source #(.WIDTH(BeatBits), .PATIENCE(2)) u_in (
      .*, .valid(in_valid), .ready(in_ready), .data(in_data), .fresh(in_fresh),
      .excused(stalls || (!out_valid && at_status && !bad_valid))
  );
  any_source #(.WIDTH(2), .PATIENCE(BEATS)) u_bad (
      .*, .valid(bad_valid), .ready(bad_ready), .data(bad_data), .fresh(bad_fresh),
      .excused(stalls || (in_ready && !in_valid))
  );
  checked_stream #(.WIDTH(SlotBits), .CAPACITY(2), .PATIENCE(1)) u_beats (
      .*, .count(in_fresh), .words(in_data[0+:SlotBits]), .valid(out_valid && at_word),
      .ready(out_ready), .data(word), .excused(ONE_BEAT ? !bad_valid : at_status)
  );
  checked_stream #(.WIDTH(2), .CAPACITY(2), .PATIENCE(1)) u_status (
      .*, .count(bad_fresh), .words(bad_data), .valid(out_valid && at_status), .ready(out_ready),
      .data(status[2:1]), .excused(ONE_BEAT ? !in_valid : at_word)
  );

  always_comb begin
    if (rst_n && out_valid) begin
      marks_the_last_beat: assert (out_last == at_status);
      sets_the_reject_flag: assert (!at_status || {status[3], status[0]} == {1'b0, reject});
      rejects_on_a_score: cover (SCORES == 0 || (at_status && status == 1));
    end
  end
endmodule
