// Queues the steps' result words, and writes them to memory or passes them to the head.
//
// `store` is a step's runs, as tde_tile_bursts takes them. A burst starts once all its words are
// here, so it never holds up the bus. A step `retires` with its last write response, or when the
// head takes its word that is marked `word_ends`. Words cannot be refused: `has_room` promises room
// for MARGIN more. At most eight bursts are outstanding.
`default_nettype none

module tde_tile_storer #(
    parameter int BYTES  = 8,
    parameter int DEPTH  = 512,
    parameter int MARGIN = 192,

    localparam int WordBits    = 8 * BYTES,
    localparam int FieldBits   = 32,
    localparam int AddressBits = 64,
    localparam int LengthBits  = 4
) (
    input  wire                    clk,
    input  wire                    rst_n,
    input  wire  [AddressBits-1:0] base,
    input  wire  [  FieldBits-1:0] size,
    input  wire                    failed,
    output logic                   fails,
    output logic                   retires,
    input  wire                    store_valid,
    output logic                   store_ready,
    input  wire  [4*FieldBits-1:0] store,
    output logic                   has_room,
    input  wire                    word_valid,
    input  wire                    word_to_head,
    input  wire                    word_ends,
    input  wire  [   WordBits-1:0] word,
    output logic                   head_valid,
    input  wire                    head_ready,
    output logic [   WordBits-1:0] head_word,
    output logic                   AWVALID,
    input  wire                    AWREADY,
    output logic [AddressBits-1:0] AWADDR,
    output logic [ LengthBits-1:0] AWLEN,
    output logic                   WVALID,
    input  wire                    WREADY,
    output logic [   WordBits-1:0] WDATA,
    output logic                   WLAST,
    input  wire                    BVALID,
    output logic                   BREADY,
    input  wire                    BERROR
);
  localparam int CountBits = $clog2(DEPTH + 2), Outstanding = 8;

  if (DEPTH < MARGIN + 2 ** (LengthBits + 1)) begin : g_check
    $error("DEPTH must leave two bursts beside MARGIN");
  end

  logic arrives, queued, is_next, to_head, ends, has_left;
  logic issues, outside, may_issue, is_sending, may_send, answers_step;
  logic unused_words_ready, unused_lengths_ready, unused_first;
  logic [WordBits+1:0] arriving, oldest;
  logic [CountBits-1:0] held, unclaimed;  // words in the queue, and those that no burst has yet
  logic [LengthBits-1:0] length, last_beat, beat;

  // The queue's block RAM has a register on each side. The next word is in the second.
  wire offers = is_next && !to_head && is_sending;
  wire writes = offers && may_send;
  wire ends_burst = beat == last_beat;
  wire advances = !is_next || (to_head ? head_ready : is_sending && may_send);

  assign head_valid = is_next && to_head;

  tde_fifo #(.WIDTH(2 + WordBits), .DEPTH(DEPTH)) u_words (
      .clk, .rst_n, .in_valid(arrives), .in_ready(unused_words_ready), .in_data(arriving),
      .out_valid(queued), .out_ready(advances), .out_data(oldest)
  );
  tde_slice #(.WIDTH(1 + WordBits), .BACKWARD(1), .FORWARD(1)) u_port (
      .clk, .rst_n, .in_valid(offers), .in_ready(may_send), .in_data({ends_burst, head_word}),
      .out_valid(WVALID), .out_ready(WREADY), .out_data({WLAST, WDATA})
  );
  tde_tile_bursts #(.BYTES(BYTES)) u_bursts (
      .clk(clk), .rst_n(rst_n), .base(base), .size(size),
      .in_valid(store_valid), .in_ready(store_ready), .in_data(store),
      .allowed(may_issue && unclaimed > CountBits'(length) && !failed), .issues(issues),
      .first(unused_first), .length(length), .outside(outside),
      .AVALID(AWVALID), .AREADY(AWREADY), .AADDR(AWADDR), .ALEN(AWLEN)
  );
  tde_fifo #(.WIDTH(LengthBits), .DEPTH(Outstanding)) u_lengths (
      .clk, .rst_n, .in_valid(issues), .in_ready(unused_lengths_ready), .in_data(length),
      .out_valid(is_sending), .out_ready(writes && ends_burst), .out_data(last_beat)
  );
  tde_fifo #(.WIDTH(1), .DEPTH(Outstanding - 1)) u_responses (
      .clk(clk), .rst_n(rst_n), .in_valid(issues), .in_ready(may_issue), .in_data(store_ready),
      .out_valid(BREADY), .out_ready(BVALID), .out_data(answers_step)
  );

  always_ff @(posedge clk) begin
    has_room <= held < CountBits'(DEPTH - MARGIN);
    arriving <= {word_to_head, word_ends, word};
    if (advances) {to_head, ends, head_word} <= oldest;
    if (!rst_n) begin
      {arrives, is_next, has_left, held, unclaimed, beat, fails, retires} <= '0;
    end else begin
      arrives  <= word_valid;
      has_left <= is_next && advances;
      if (advances) is_next <= queued;
      if (arrives != has_left) held <= held + (arrives ? CountBits'(1) : '1);
      unclaimed <= unclaimed + (issues ? ~(CountBits'(length)) : '0) +
          CountBits'(word_valid && !word_to_head);
      if (writes) beat <= ends_burst ? '0 : beat + 1'b1;
      fails   <= outside || (BVALID && BREADY && BERROR);
      retires <= (BVALID && BREADY && answers_step) || (head_valid && head_ready && ends);
    end
  end
endmodule

`default_nettype wire
