// The output port: BEATS beats of a result, then its status beat with TLAST. The status is
// {out_of_range, bad_frame, reject}. The first two are the frame's `bad` word from tde_receive. If
// there are SCORES, reject is tde_reject's verdict or out_of_range. The other bits are 0.
// With ONE_BEAT the status has no beat of its own, and takes the last slot of the only one.
// If RELOADABLE, the threshold comes over tde_loaded_table's bus. Latency 1, interval 1.
`default_nettype none

module tde_send #(
    parameter     THRESHOLD      = "threshold.mem",
    parameter int BEAT_BITS      = 32,
    parameter int BEATS          = 3,
    parameter int SLOT_BITS      = 32,
    parameter int POSITION_BEATS = 3,
    parameter int FIRST_SCORE    = 1,
    parameter int SCORES         = 1,
    parameter int SUM_BITS       = 27,
    parameter bit ONE_BEAT       = 0,
    parameter bit RELOADABLE     = 0,
    parameter int FIRST_PIECE    = 0,

    localparam int FaultBits = 2,
    localparam int IndexBits = 24,  // of tde_loaded_table's bus
    localparam int PieceBits = 16,
    localparam int LoadBits  = 1 + IndexBits + PieceBits
) (
    input  wire                  clk,
    input  wire                  rst_n,
    input  wire                  in_valid,
    output logic                 in_ready,
    input  wire  [BEAT_BITS-1:0] in_data,
    input  wire                  bad_valid,
    output logic                 bad_ready,
    input  wire  [FaultBits-1:0] bad_data,
    output logic                 out_valid,
    input  wire                  out_ready,
    output logic [BEAT_BITS-1:0] out_data,
    output logic                 out_last,
    input  wire  [ LoadBits-1:0] load
);
  if (BEATS < 1 || BEAT_BITS <= FaultBits) begin : g_check
    $error("BEATS must be at least 1, and BEAT_BITS must hold the status bits");
  end else if (SCORES > 0 && BEAT_BITS % SLOT_BITS != 0) begin : g_check
    $error("BEAT_BITS must be a multiple of SLOT_BITS, as the scores are read from whole slots");
  end

  logic [SUM_BITS-1:0] threshold;
  logic is_unsure;

  wire unused_without_reloading = &{load, RELOADABLE, FIRST_PIECE};
  wire out_of_range = bad_data[1];
  wire [FaultBits:0] status = {bad_data, SCORES > 0 && (is_unsure || out_of_range)};

  if (SCORES == 0) begin : g_accept
    wire unused_threshold = &threshold;
    assign threshold = '0;
  end else if (RELOADABLE) begin : g_loaded
    tde_loaded_table #(.ENTRIES(1), .BITS(SUM_BITS), .DEPTH(1), .FIRST(FIRST_PIECE)) u_threshold (
        .clk(clk), .rst_n(rst_n), .load(load), .enable(1'b1), .valid(1'b0), .data(threshold)
    );
  end else begin : g_stored
    tde_rom #(.FILE(THRESHOLD), .WIDTH(SUM_BITS), .DEPTH(1)) u_threshold (
        .clk(clk), .enable(1'b1), .address(1'b0), .data(threshold)
    );
  end

  if (ONE_BEAT) begin : g_one_beat
    localparam int ResultBits = BEAT_BITS - SLOT_BITS;

    logic [ResultBits-1:0] result;
    logic [SUM_BITS-1:0] total;
    logic result_valid;
    wire unused_spare_slot = &{in_data[ResultBits+:SLOT_BITS], POSITION_BEATS};

    // The `bad` word joins the result only as that leaves, so neither ready depends on in_valid.
    assign in_ready  = !result_valid || (out_ready && bad_valid);
    assign bad_ready = result_valid && out_ready;
    assign out_valid = result_valid && bad_valid;
    assign out_data  = {SLOT_BITS'(status), result};
    assign out_last  = 1'b1;

    tde_valid_delay #(.CYCLES(1)) u_valid (
        .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(in_valid), .out_valid(result_valid)
    );

    always_comb begin
      total = '0;
      for (int slot = FIRST_SCORE; slot < FIRST_SCORE + SCORES; slot++) begin
        total += SUM_BITS'(in_data[slot*SLOT_BITS+:SLOT_BITS]);
      end
    end

    always_ff @(posedge clk) begin
      if (in_ready) begin
        result    <= in_data[ResultBits-1:0];
        is_unsure <= total > threshold;
      end
    end
  end else begin : g_beats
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

    if (SCORES > 0) begin : g_reject
      tde_reject #(
          .SLOTS(BEAT_BITS / SLOT_BITS), .SLOT_BITS(SLOT_BITS),
          .POSITION_BEATS(POSITION_BEATS), .FIRST(FIRST_SCORE), .SCORES(SCORES), .SUM_BITS(SUM_BITS)
      ) u_reject (
          .clk(clk), .rst_n(rst_n), .step(room && offered), .clear(at_status), .beat(in_data),
          .threshold(threshold), .reject(is_unsure)
      );
    end else begin : g_accept
      assign is_unsure = 1'b0;
    end

    always_ff @(posedge clk) begin
      if (room) begin
        out_data <= at_status ? BEAT_BITS'(status) : in_data;
        out_last <= at_status;
      end
    end
  end
endmodule

`default_nettype wire
