// The loop of an LSTM or a GRU over LENGTH steps, from a zero state. The parent has a cell for each
// lane, which turns a unit's input terms, its sums and its old cell into a new cell and a state.
//
// Words run by step, pass and unit, of which there are FOLDS. A tde_dot multiplies the pass's last
// state, ITEMS units a cycle, by the weights of one unit's gates; LANES to DISTANT are its
// parameters. The cells move with `advance`. They take the sums in the cycle that takes the input
// word, get old_cells OLD_CYCLES later, and give new_cells after NEW_CYCLES and states after
// STATE_CYCLES. A pass can start a time step once its state from the step before is complete: the
// dot's latency + STATE_CYCLES + 2 cycles after that step's last read. Meanwhile the other passes
// use the datapath.
//
// The dot never stalls: its sums wait in a FIFO, with slack for those on their way. That takes no
// cycles, or 2 if DEEP.
`default_nettype none

module tde_recurrence #(
    parameter     WEIGHTS      = "weights.mem",
    parameter int LANES        = 2,
    parameter int TAPS         = 1,
    parameter int ITEMS        = 2,
    parameter int OUTPUTS      = 4,
    parameter int STEPS        = 3,
    parameter int FOLDS        = 6,
    parameter int IN_BITS      = 8,
    parameter bit IN_SIGNED    = 1,
    parameter int WEIGHT_BITS  = 8,
    parameter int PRODUCT_BITS = 16,
    parameter int OUT_BITS     = 18,
    parameter bit PAIR_LANES   = 1,
    parameter bit PAIR_OUTPUTS = 0,
    parameter bit IN_LUTS      = 0,
    parameter bit IN_BLOCK     = 0,
    parameter bit DISTANT      = 0,
    parameter int SUMS_DEPTH   = 16,
    parameter int SUMS_SLACK   = 4,
    parameter bit DEEP         = 0,
    parameter int PASSES       = 2,
    parameter int LENGTH       = 5,
    parameter int CELL_BITS    = 20,
    parameter int OLD_CYCLES   = 8,
    parameter int NEW_CYCLES   = 11,
    parameter int STATE_CYCLES = 21
) (
    input  wire                               clk,
    input  wire                               rst_n,
    input  wire                               in_valid,
    output logic                              in_ready,
    output logic                              out_valid,
    input  wire                               out_ready,
    output logic                              advance,
    output logic [LANES*OUTPUTS*OUT_BITS-1:0] sums,
    output logic [       LANES*CELL_BITS-1:0] old_cells,
    input  wire  [       LANES*CELL_BITS-1:0] new_cells,
    input  wire  [         LANES*IN_BITS-1:0] new_states
);
  if (TAPS != 1 || FOLDS != STEPS * ITEMS) begin : g_check
    $error("TAPS must be 1, and FOLDS must equal STEPS * ITEMS, as both count the hidden units");
  end else if (OLD_CYCLES < 1 || NEW_CYCLES < OLD_CYCLES || STATE_CYCLES < NEW_CYCLES) begin : g_check
    $error("OLD_CYCLES must be at least 1, and NEW_CYCLES and STATE_CYCLES must follow in turn");
  end

  localparam int Cells = PASSES * FOLDS;
  localparam int CellAddressBits = $clog2(Cells > 1 ? Cells : 2);
  localparam int StateWords = 2 * PASSES * STEPS;  // this step's states and the next one's
  localparam int StateBits = $clog2(StateWords);

  // The hidden states. Each unit's gates need the whole state, so it is read once for each unit.
  (* ram_style = "distributed" *) logic [LANES*ITEMS*IN_BITS-1:0] states[0:StateWords-1];
  logic [LANES*ITEMS*IN_BITS-1:0] stored, new_word;
  logic [StateBits-1:0] read_start, word, write_at;
  logic [$clog2(PASSES+1)-1:0] unfinished;
  logic last_word, last_unit, last_pass, last_step, reads_zeros, stored_is_zero, stored_valid;
  logic read, sums_room, unused_is_open, new_word_valid, last_new_word, unused_widen_ready;

  wire read_all = read && last_word && last_unit;
  wire wrote_all = new_word_valid && last_new_word;

  tde_valve #(.GROUP(1), .PERIOD(1)) u_valve (
      .clk(clk), .rst_n(rst_n), .room(sums_room), .in_valid(int'(unfinished) < PASSES),
      .in_ready(unused_is_open), .out_valid(read), .out_ready(1'b1)
  );
  tde_counter #(.COUNT(STEPS), .BITS(StateBits)) u_word (
      .clk(clk), .rst_n(rst_n), .step(read), .index(word)
  );
  tde_last #(.COUNT(STEPS)) u_last_word (.clk(clk), .rst_n(rst_n), .step(read), .last(last_word));
  tde_last #(.COUNT(FOLDS)) u_last_unit (
      .clk(clk), .rst_n(rst_n), .step(read && last_word), .last(last_unit)
  );
  tde_last #(.COUNT(PASSES)) u_last_pass (
      .clk(clk), .rst_n(rst_n), .step(read_all), .last(last_pass)
  );
  tde_last #(.COUNT(LENGTH)) u_last_step (
      .clk(clk), .rst_n(rst_n), .step(read_all && last_pass), .last(last_step)
  );
  tde_valid_delay #(.CYCLES(1)) u_stored_valid (
      .clk(clk), .rst_n(rst_n), .enable(1'b1), .in_valid(read), .out_valid(stored_valid)
  );

  always_ff @(posedge clk) begin
    stored         <= states[read_start+word];
    stored_is_zero <= reads_zeros;
    if (new_word_valid) states[write_at] <= new_word;
    if (!rst_n) begin
      read_start  <= StateBits'(PASSES * STEPS);
      unfinished  <= '0;
      reads_zeros <= 1'b1;
    end else begin
      if (read_all != wrote_all) unfinished <= read_all ? unfinished + 1'b1 : unfinished - 1'b1;
      if (read_all) begin
        read_start <= read_start == StateBits'(StateWords - STEPS) ? '0 : read_start + StateBits'(STEPS);
        if (last_pass) reads_zeros <= last_step;
      end
    end
  end

  // The recurrent sums are joined with the input terms: a word moves only when both are valid.
  logic [LANES*OUTPUTS*OUT_BITS-1:0] new_sums;
  logic new_sums_valid, sums_valid, unused_dot_ready;

  assign advance  = !out_valid || out_ready;
  assign in_ready = advance && sums_valid;

  tde_dot #(
      .WEIGHTS(WEIGHTS), .LANES(LANES), .TAPS(TAPS), .ITEMS(ITEMS), .OUTPUTS(OUTPUTS),
      .STEPS(STEPS), .FOLDS(FOLDS), .IN_BITS(IN_BITS), .IN_SIGNED(IN_SIGNED),
      .WEIGHT_BITS(WEIGHT_BITS), .PRODUCT_BITS(PRODUCT_BITS), .OUT_BITS(OUT_BITS),
      .PAIR_LANES(PAIR_LANES), .PAIR_OUTPUTS(PAIR_OUTPUTS),
      .IN_LUTS(IN_LUTS), .IN_BLOCK(IN_BLOCK), .DISTANT(DISTANT)
  ) u_dot (
      .clk(clk), .rst_n(rst_n),
      .in_valid(stored_valid), .in_ready(unused_dot_ready), .in_data(stored_is_zero ? '0 : stored),
      .out_valid(new_sums_valid), .out_ready(1'b1), .out_data(new_sums)
  );
  tde_fifo #(
      .WIDTH(LANES * OUTPUTS * OUT_BITS), .DEPTH(SUMS_DEPTH), .SLACK(SUMS_SLACK),
      .FALLS_THROUGH(!DEEP)
  ) u_sums (
      .clk(clk), .rst_n(rst_n), .in_valid(new_sums_valid), .in_ready(sums_room), .in_data(new_sums),
      .out_valid(sums_valid), .out_ready(advance && in_valid), .out_data(sums)
  );

  // The cells' memory.
  (* ram_style = "distributed" *) logic [LANES*CELL_BITS-1:0] cells[0:Cells-1];
  logic [LANES*CELL_BITS-1:0] stored_cells;
  logic [CellAddressBits-1:0] old_at, new_at;
  logic reads_cell, writes_cell, last_cell, cells_end, cells_are_zero, old_is_zero;

  tde_valid_delay #(.CYCLES(OLD_CYCLES - 1)) u_reads_cell (
      .clk(clk), .rst_n(rst_n), .enable(advance),
      .in_valid(in_valid && sums_valid), .out_valid(reads_cell)
  );
  tde_valid_delay #(.CYCLES(NEW_CYCLES - OLD_CYCLES + 1)) u_writes_cell (
      .clk(clk), .rst_n(rst_n), .enable(advance), .in_valid(reads_cell), .out_valid(writes_cell)
  );
  tde_valid_delay #(.CYCLES(STATE_CYCLES - NEW_CYCLES)) u_valid (
      .clk(clk), .rst_n(rst_n), .enable(advance), .in_valid(writes_cell), .out_valid(out_valid)
  );
  tde_counter #(.COUNT(Cells)) u_old_at (
      .clk(clk), .rst_n(rst_n), .step(advance && reads_cell), .index(old_at)
  );
  tde_counter #(.COUNT(Cells)) u_new_at (
      .clk(clk), .rst_n(rst_n), .step(advance && writes_cell), .index(new_at)
  );
  tde_last #(.COUNT(Cells)) u_last_cell (
      .clk(clk), .rst_n(rst_n), .step(advance && reads_cell), .last(last_cell)
  );
  tde_last #(.COUNT(LENGTH)) u_cells_end (
      .clk(clk), .rst_n(rst_n), .step(advance && reads_cell && last_cell), .last(cells_end)
  );

  always_ff @(posedge clk) begin
    if (advance) begin
      stored_cells <= cells[old_at];
      old_is_zero  <= cells_are_zero;
      if (writes_cell) cells[new_at] <= new_cells;
    end
    if (!rst_n) cells_are_zero <= 1'b1;
    else if (advance && reads_cell && last_cell) cells_are_zero <= cells_end;
  end

  assign old_cells = old_is_zero ? '0 : stored_cells;

  // Each state that leaves is also kept for the next step.
  tde_widen #(.LANES(LANES), .LANE_BITS(IN_BITS), .RATIO(ITEMS)) u_widen (
      .clk(clk), .rst_n(rst_n),
      .in_valid(out_valid && out_ready), .in_ready(unused_widen_ready), .in_data(new_states),
      .out_valid(new_word_valid), .out_ready(1'b1), .out_data(new_word)
  );
  tde_counter #(.COUNT(StateWords)) u_write_at (
      .clk(clk), .rst_n(rst_n), .step(new_word_valid), .index(write_at)
  );
  tde_last #(.COUNT(STEPS)) u_last_new_word (
      .clk(clk), .rst_n(rst_n), .step(new_word_valid), .last(last_new_word)
  );
endmodule

`default_nettype wire
