// Asserts that a stream carries exactly the words that are due, and keeps the AXI rules.
//
// In each cycle the first `count` of `words` become due. A transfer carries TAKES of them, the
// earliest lowest. At most CAPACITY are due at once, and a reset drops them. `valid` comes within
// PATIENCE cycles, whatever `ready` does, not counting those that are `excused`.
//
// One word, which the solver picks, is followed to the output. So the order holds for every word.
module checked_stream #(
    parameter int WIDTH    = 1,
    parameter int PUTS     = 1,
    parameter int TAKES    = 1,
    parameter int CAPACITY = 2,
    parameter int PATIENCE = 1
) (
    input wire                      clk,
    input wire                      rst_n,
    input wire [$clog2(PUTS+1)-1:0] count,
    input wire [    PUTS*WIDTH-1:0] words,
    input wire                      valid,
    input wire                      ready,
    input wire [   TAKES*WIDTH-1:0] data,
    input wire                      excused
);
  localparam int Bits = $clog2(CAPACITY + PUTS + 1);

  wire [$clog2(PUTS+1)-1:0] pick = $anyseq;
  logic [Bits-1:0] left, was_ahead;
  logic [WIDTH-1:0] kept_word;
  logic [TAKES*WIDTH-1:0] last_data;
  logic [$clog2(PATIENCE+2)-1:0] waited;
  logic was_following, stalled;

  wire [Bits-1:0] due = left + count;
  wire [Bits-1:0] taken = valid && ready ? TAKES : 0;
  wire follows = was_following || pick < count;
  wire [Bits-1:0] ahead = was_following ? was_ahead : left + pick;
  wire [WIDTH-1:0] word = was_following ? kept_word : words >> pick * WIDTH;
  wire [WIDTH-1:0] shown = data >> ahead * WIDTH;
  wire shows_it = follows && valid && ahead < TAKES;

  always_ff @(posedge clk) begin
    left          <= rst_n ? due - taken : '0;
    was_following <= rst_n && follows && !(shows_it && ready);
    was_ahead     <= ahead - taken;
    kept_word     <= word;
    stalled       <= rst_n && valid && !ready;
    last_data     <= data;
    waited        <= rst_n && due >= TAKES && !valid ? waited + !excused : '0;
  end

  always_comb begin
    if (rst_n) begin
      sends_only_what_is_due: assert (!valid || due >= TAKES);
      loses_no_word: assert (left <= CAPACITY);
      keeps_the_order: assert (!shows_it || shown == word);
      holds_a_stalled_word: assert (!stalled || (valid && data == last_data));
      sends_the_word_in_time: assert (waited <= PATIENCE);
      delivers_a_stalled_word: cover (shows_it && stalled && ready && word != '0);
    end
  end
endmodule
