// A line buffer whose read addresses come from tables. It resamples or rearranges a feature map.
//
// Outputs run by row, column, pass and word. Each is the sum, over its row's and its column's
// taps, of weight * the input word at
//   row offset + column offset + pass * PASS_WORDS + the word's offset in WORDS.
// ROWS and COLUMNS have [offset, floor, weight] for each output and tap, with the taps padded to a
// power of two. The row's floor plus the column's is the lowest address that is still needed, so the
// ring may overwrite all below it. A tap's weight is the row's times the column's; with WEIGHT_BITS 0
// every weight is 1. Entries are signed.
//
// An output leaves 4 cycles after its last tap came in, 2 more with weights, and 1 more if DEEP,
// which puts a register after each memory. One tap is read in a cycle, and frames overlap.
// in_data is [ITEMS][BITS]; out_data is [ITEMS][OUT_BITS].
// With a GROUP, the reads pass a tde_valve whose `room` is out_ready, and every valid word leaves.
`default_nettype none

module tde_gather #(
    parameter     ROWS        = "rows.mem",
    parameter     COLUMNS     = "columns.mem",
    parameter     WORDS       = "words.mem",
    parameter int ITEMS       = 2,
    parameter int BITS        = 8,
    parameter bit SIGNED      = 1,
    parameter int IN_WORDS    = 48,  // of a frame
    parameter int PASSES      = 2,
    parameter int PASS_WORDS  = 2,
    parameter int OUT_ROWS    = 6,
    parameter int OUT_COLUMNS = 8,
    parameter int OUT_WORDS   = 2,
    parameter int ROW_TAPS    = 2,
    parameter int COLUMN_TAPS = 3,
    parameter int ENTRY_BITS  = 7,
    parameter int WEIGHT_BITS = 6,
    parameter int OUT_BITS    = 12,
    parameter int RING_BITS   = 6,
    parameter bit DEEP        = 0,
    parameter int GROUP       = 0,
    parameter int PERIOD      = 0,
    parameter bit IN_BLOCK    = 0    // the ring
) (
    input  wire                       clk,
    input  wire                       rst_n,
    input  wire                       in_valid,
    output logic                      in_ready,
    input  wire  [    ITEMS*BITS-1:0] in_data,
    output logic                      out_valid,
    input  wire                       out_ready,
    output logic [ITEMS*OUT_BITS-1:0] out_data
);
  // Addresses count words since the reset and wrap. They are compared by the sign of a difference.
  localparam int AddressBits = $clog2(2 * IN_WORDS + 2 ** RING_BITS + 2 ** ENTRY_BITS) + 1;
  localparam int Extra = DEEP ? 1 : 0, TapBits = 3 * ENTRY_BITS;
  localparam int TermBits = WEIGHT_BITS > 0 ? OUT_BITS : BITS;

  if (IN_WORDS < 1 || PASS_WORDS < 1 || ENTRY_BITS < 1 || RING_BITS < 1) begin : g_check
    $error("IN_WORDS, PASS_WORDS, ENTRY_BITS and RING_BITS must be at least 1");
  end else if (WEIGHT_BITS < 0) begin : g_check
    $error("WEIGHT_BITS must be a width, or 0 if every weight is 1");
  end

  logic [AddressBits-1:0] written, frame_start, pass_start, pass_base, frame_base, word_base;
  logic [AddressBits-1:0] floor_base, next_address, next_oldest, address, oldest;
  logic [TapBits-1:0] row_entries, column_entries;
  logic [ENTRY_BITS-1:0] word_entry;
  logic signed [ENTRY_BITS:0] tap_offset, tap_floor;
  logic signed [ENTRY_BITS-1:0] row_offset, row_floor, column_offset, column_floor, word_offset;
  // verilator lint_off UNUSEDSIGNAL
  // The weights are not read if all are 1.
  logic signed [ENTRY_BITS-1:0] row_weight, column_weight;
  // verilator lint_on UNUSEDSIGNAL
  logic last_column_tap, last_row_tap, last_word, last_pass, last_column, last_row;
  logic looked_up, planned, arrived, terms_valid, fetch, advance;

  logic [ITEMS*BITS-1:0] stored, fetched;
  logic [ITEMS*TermBits-1:0] terms;

  // The loops run several taps ahead of the reads: `plan` moves them on, and `fetch` reads a tap.
  wire plan = !planned || fetch;
  wire next_row_tap = plan && last_column_tap;
  wire next_word = next_row_tap && last_row_tap;
  wire next_pass = next_word && last_word;
  wire next_column = next_pass && last_pass;
  wire next_row = next_column && last_column;
  wire store = in_valid && in_ready;

  tde_fetch #(.GROUP(GROUP), .PERIOD(PERIOD)) u_fetch (
      .clk(clk), .rst_n(rst_n), .wanted(planned && arrived),
      .out_valid(out_valid), .out_ready(out_ready), .fetch(fetch), .advance(advance)
  );
  tde_taps #(.FILE(COLUMNS), .WIDTH(3 * ENTRY_BITS), .OUTPUTS(OUT_COLUMNS), .TAPS(COLUMN_TAPS))
  u_columns (
      .clk(clk), .rst_n(rst_n), .enable(plan), .next_tap(plan), .next_output(next_column),
      .last_tap(last_column_tap), .last_output(last_column), .data(column_entries)
  );
  tde_taps #(.FILE(ROWS), .WIDTH(3 * ENTRY_BITS), .OUTPUTS(OUT_ROWS), .TAPS(ROW_TAPS)) u_rows (
      .clk(clk), .rst_n(rst_n), .enable(plan), .next_tap(next_row_tap), .next_output(next_row),
      .last_tap(last_row_tap), .last_output(last_row), .data(row_entries)
  );
  tde_table #(.FILE(WORDS), .WIDTH(ENTRY_BITS), .DEPTH(OUT_WORDS)) u_words (
      .clk(clk), .rst_n(rst_n), .enable(plan), .valid(next_word), .data(word_entry)
  );
  tde_delay #(.WIDTH(2 * TapBits + ENTRY_BITS), .CYCLES(Extra)) u_entries (
      .clk(clk), .enable(plan), .in_data({row_entries, column_entries, word_entry}),
      .out_data({
        row_weight, row_floor, row_offset, column_weight, column_floor, column_offset, word_offset
      })
  );
  tde_delay #(.WIDTH(2 * AddressBits), .CYCLES(1 + Extra), .KEPT(DEEP)) u_bases (
      .clk(clk), .enable(plan),
      .in_data({frame_start, frame_start + pass_start}), .out_data({frame_base, pass_base})
  );
  tde_last #(.COUNT(OUT_WORDS)) u_word (
      .clk(clk), .rst_n(rst_n), .step(next_word), .last(last_word)
  );
  tde_last #(.COUNT(PASSES)) u_pass (.clk(clk), .rst_n(rst_n), .step(next_pass), .last(last_pass));

  tde_valid_delay #(.CYCLES(3 + Extra)) u_looked_up (
      .clk(clk), .rst_n(rst_n), .enable(!planned), .in_valid(1'b1), .out_valid(looked_up)
  );

  tde_ram #(.WIDTH(ITEMS * BITS), .DEPTH(2 ** RING_BITS), .IN_BLOCK(IN_BLOCK)) u_ring (
      .clk(clk), .write(store), .write_at(written[RING_BITS-1:0]), .in_data(in_data),
      .read(advance), .read_at(address[RING_BITS-1:0]), .out_data(stored)
  );
  tde_delay #(.WIDTH(ITEMS * BITS), .CYCLES(Extra)) u_fetched (
      .clk(clk), .enable(advance), .in_data(stored), .out_data(fetched)
  );

  always_ff @(posedge clk) begin
    arrived <= plan ? $signed(next_address - written) < 0 : $signed(address - written) < 0;
    if (plan) begin
      word_base    <= pass_base + AddressBits'(word_offset);
      floor_base   <= frame_base;
      tap_offset   <= row_offset + column_offset;
      tap_floor    <= row_floor + column_floor;
      next_address <= word_base + AddressBits'(tap_offset);
      next_oldest  <= floor_base + AddressBits'(tap_floor);
      address      <= next_address;
    end
    if (!rst_n) begin
      written     <= '0;
      frame_start <= '0;
      pass_start  <= '0;
      oldest      <= '0;
      planned     <= 1'b0;
      in_ready    <= 1'b1;
    end else begin
      planned  <= looked_up;
      // in_ready is a register and so a cycle late; it falls while one slot is still free.
      in_ready <= $signed(written - oldest - AddressBits'(2 ** RING_BITS - 1)) < 0;
      if (store) written <= written + 1'b1;
      if (next_pass) pass_start <= last_pass ? '0 : pass_start + AddressBits'(PASS_WORDS);
      if (next_row && last_row) frame_start <= frame_start + AddressBits'(IN_WORDS);
      if (plan && looked_up) oldest <= next_oldest;
    end
  end

  if (WEIGHT_BITS > 0) begin : g_weighted
    logic signed [WEIGHT_BITS-1:0] planned_weight, weight;
    tde_delay #(.WIDTH(WEIGHT_BITS), .CYCLES(3)) u_planned_weight (
        .clk(clk), .enable(plan),
        .in_data(WEIGHT_BITS'(row_weight * column_weight)), .out_data(planned_weight)
    );
    tde_delay #(.WIDTH(WEIGHT_BITS), .CYCLES(1 + Extra)) u_weight (
        .clk(clk), .enable(advance), .in_data(planned_weight), .out_data(weight)
    );
    for (genvar i = 0; i < ITEMS; i++) begin : g_item
      wire [BITS-1:0] x = fetched[i*BITS+:BITS];
      tde_multiply #(.A_BITS(BITS + 1), .B_BITS(WEIGHT_BITS), .PRODUCT_BITS(TermBits)) u_multiply (
          .clk(clk), .enable(advance),
          .a({SIGNED && x[BITS-1], x}), .b(weight), .product(terms[i*TermBits+:TermBits])
      );
    end
  end else begin : g_plain
    assign terms = fetched;
  end

  tde_valid_delay #(.CYCLES(Extra + (WEIGHT_BITS > 0 ? 3 : 1))) u_valid (
      .clk(clk), .rst_n(rst_n), .enable(advance), .in_valid(fetch), .out_valid(terms_valid)
  );
  tde_reduce #(
      .OPERATION("sum"), .WAYS(1), .ITEMS(ITEMS), .STEPS(ROW_TAPS * COLUMN_TAPS), .FOLDS(1),
      .SIGNED(SIGNED), .IN_BITS(TermBits), .OUT_BITS(OUT_BITS)
  ) u_sums (
      .clk(clk), .rst_n(rst_n), .enable(advance),
      .in_valid(terms_valid), .in_data(terms), .out_valid(out_valid), .out_data(out_data)
  );
endmodule

`default_nettype wire
