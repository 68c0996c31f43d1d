// Turns a group's sums into result words, one position at a time, by its member's row of the
// tables.
//
//   value  = product(curve(rescale(clamp(sum))))
//   result = value, or with a skip to add, rescale(value + rescale(skip))
//
// The last two rescales have no multipliers. The clamp, the curve, the product and the skip are
// built unless CLAMPS, CURVE_BITS, FACTOR_BITS or SKIP_BYTES is 0. A position takes a cycle for
// each byte of its skip or of its result, whichever are more; both have their highest byte first.
// in_data has the fields of `Finish` in schedule/tiled/instructions.py, and
// schedule/tiled/tables.py makes the rows.
//
// It never stalls. The sums are `announced` LEAD cycles early, so that its control runs ahead of
// them. A step's first sums come at least three cycles after the last step's have all been taken.
`default_nettype none

module tde_tile_finish #(
    parameter     QUANTILES     = "quantiles.mem",
    parameter int LANES         = 2,
    parameter int BYTES         = 8,
    parameter int TABLE_ROWS    = 64,
    parameter int SKIP_WORDS    = 512,
    parameter bit SKIP_IN_ULTRA = 0,
    parameter int SUM_BITS      = 32,
    parameter int SCALE_BITS    = 16,
    parameter int SHIFT_BITS    = 24,
    parameter int SKIP_BYTES    = 2,
    parameter bit CLAMPS        = 1,
    parameter int CURVE_BITS    = 16,
    parameter int FRACTION_BITS = 8,
    parameter int KNOT_BITS     = 16,
    parameter int KNOTS         = 1024,
    parameter int FACTOR_BITS   = 17,
    parameter bit DRAWS         = 1,
    parameter int DSP_BITS      = 25,
    parameter int DEEP          = 1,
    parameter int LEAD          = 2,

    localparam int Byte     = 8,
    localparam int Bits     = 16,
    localparam int Fields   = 10,
    localparam int PartBits = 6
) (
    input  wire                             clk,
    input  wire                             rst_n,
    input  wire                             fills_table,
    input  wire                             fills_skip,
    input  wire                             fills_knots,
    input  wire                             starts,
    input  wire  [                Bits-1:0] fill_at,
    input  wire  [            PartBits-1:0] fill_part,
    input  wire  [          BYTES*Byte-1:0] fill_data,
    output logic                            in_ready,
    input  wire  [         Fields*Bits-1:0] in_data,
    input  wire                             announced,
    input  wire  [LANES*BYTES*SUM_BITS-1:0] sums,
    output logic                            word_valid,
    output logic                            word_to_head,
    output logic                            word_ends,
    output logic [          BYTES*Byte-1:0] word
);
  // The DSPs that a product takes in tde_tile_multiply.
  function automatic int pieces(input int a_bits, input int b_bits);
    pieces = ((a_bits > b_bits ? a_bits : b_bits) - DSP_BITS + 2 * 17 - 1) / 17;
    if (pieces < 1) pieces = 1;
  endfunction

  localparam int RowBits = $clog2(TABLE_ROWS), LaneBits = $clog2(LANES + 1);
  localparam int SumBytes = SUM_BITS / Byte, DigitBits = $clog2(SumBytes), Width = BYTES * SUM_BITS;
  // The first part of each group of fields, and the cycles after which a position reaches each
  // stage.
  localparam int ShifterParts = 3 + SHIFT_BITS / Byte;
  localparam int Bounds = ShifterParts + (SCALE_BITS + Byte - 1) / Byte;
  localparam int Curve = Bounds + (CLAMPS ? 2 * SumBytes : 0);
  localparam int Product = Curve + (CURVE_BITS > 0 ? 1 : 0);
  localparam int Skip = Product + (FACTOR_BITS > 0 ? 2 : 0), Total = Skip + ShifterParts;
  localparam int TermBits = SKIP_BYTES * Byte + 1, ScalePieces = pieces(SUM_BITS, SCALE_BITS);
  localparam int CurvePieces = pieces(KNOT_BITS, FRACTION_BITS + 1);
  localparam int ProductPieces = pieces(FACTOR_BITS, TermBits);
  localparam int ShifterCycles = 3 + 2 * DEEP, BufferCycles = 1 + 2 * DEEP;
  localparam int AtValue = LEAD + 1, AtClamped = AtValue + (CLAMPS ? 1 + DEEP : 0);
  localparam int AtScaled = AtClamped + ScalePieces + 2 + ShifterCycles;
  localparam int AtCurved = AtScaled + (CURVE_BITS > 0 ? 11 + CurvePieces + 3 * DEEP : 0);
  localparam int AtProduct =
      AtCurved + (FACTOR_BITS > 0 ? ProductPieces + 3 : 0) + (DRAWS ? 1 + DEEP : 0);
  localparam int AtResult = AtProduct + (SKIP_BYTES > 0 ? 1 + ShifterCycles : 0);

  if (SUM_BITS % Byte != 0 || SKIP_BYTES >= SumBytes || SCALE_BITS < 1) begin : g_check
    $error("SUM_BITS must be whole bytes, more than SKIP_BYTES, and SCALE_BITS at least 1");
  end else if ((FACTOR_BITS > 0 && SKIP_BYTES == 0) ||
      (DRAWS && (FACTOR_BITS == 0 || CURVE_BITS == 0))) begin : g_check
    $error("A product needs a skip, and noise needs both a product and a curve");
  end

  // verilator lint_off UNUSEDSIGNAL
  // Every field has 16 bits, which most do not need; those of the skip are spare without one.
  logic [Bits-1:0] last_position, last_member, first_row, row_step, first_skip, skip_digits;
  logic [Bits-1:0] skip_is_signed, last_digit, last_beat, to_head;
  // verilator lint_on UNUSEDSIGNAL
  logic [DigitBits-1:0] beat, result_digit, digit;
  logic [LaneBits-1:0] lane;
  logic [RowBits-1:0] row;
  logic [Width-1:0] value, clamped, scaled, curved, result, codes;
  logic running, busy, ends_member, in_last_member, starts_member;
  logic result_valid, result_to_head, result_ends, sending, codes_to_head, codes_end;

  assign {to_head, last_beat, last_digit, skip_is_signed, skip_digits, first_skip, row_step,
          first_row, last_member, last_position} = in_data;

  wire fires = busy && beat == last_beat[DigitBits-1:0];
  wire ends_step = fires && ends_member && in_last_member;
  wire [RowBits-1:0] fill_row = fill_at[RowBits-1:0];
  wire fills = fills_table;

  tde_tile_loop #(.BITS(Bits)) u_position (
      .clk, .load(!running), .step(fires), .last(last_position), .ends(ends_member)
  );
  tde_tile_loop #(.BITS(Bits)) u_member (
      .clk, .load(!running), .step(fires && ends_member), .last(last_member), .ends(in_last_member)
  );

  always_ff @(posedge clk) begin
    in_ready <= rst_n && ends_step;
    running <= rst_n && (announced || (running && !ends_step));
    busy <=
        rst_n && (announced || (busy && !ends_step && !(fires && lane == LaneBits'(LANES - 1))));
    beat <= busy && !fires ? beat + 1'b1 : '0;
    lane <= announced ? '0 : lane + LaneBits'(fires);
    if (!running || fires) starts_member <= !running || ends_member;
    if (!running) row <= first_row[RowBits-1:0];
    else if (fires && ends_member) row <= row + row_step[RowBits-1:0];
  end

  // The lanes' sums move down one lane with each position.
  for (genvar i = 0; i < LANES; i++) begin : g_lane
    logic [Width-1:0] held;
    logic takes, moves;

    tde_tile_delay #(.WIDTH(2), .CYCLES(LEAD)) u_marks (
        .clk, .in_data({announced, announced || (fires && i < LANES - 1)}),
        .out_data({takes, moves})
    );
    if (i == LANES - 1) begin : g_top
      always_ff @(posedge clk) if (takes && moves) held <= sums[i*Width+:Width];
    end else begin : g_below
      always_ff @(posedge clk) if (moves) held <= takes ? sums[i*Width+:Width] : g_lane[i+1].held;
    end
  end
  always_ff @(posedge clk) value <= g_lane[0].held;

  if (CLAMPS) begin : g_clamp
    logic [Width-1:0] lows, highs;
    tde_tile_field #(
        .BYTES(BYTES), .DEPTH(TABLE_ROWS), .FIRST(Bounds), .ITEMS(BYTES), .BITS(SUM_BITS),
        .DELAY(AtValue - 1)
    ) u_lows (.clk, .fills, .fill_row, .fill_part, .fill_data, .row, .numbers(lows));
    tde_tile_field #(
        .BYTES(BYTES), .DEPTH(TABLE_ROWS), .FIRST(Bounds + SumBytes), .ITEMS(BYTES),
        .BITS(SUM_BITS), .DELAY(AtValue - 1)
    ) u_highs (.clk, .fills, .fill_row, .fill_part, .fill_data, .row, .numbers(highs));
    for (genvar i = 0; i < BYTES; i++) begin : g_item
      tde_tile_saturate #(.IN_BITS(SUM_BITS), .OUT_BITS(SUM_BITS), .DEEP(DEEP)) u_clamp (
          .clk, .x(value[i*SUM_BITS+:SUM_BITS]), .low(lows[i*SUM_BITS+:SUM_BITS]),
          .high(highs[i*SUM_BITS+:SUM_BITS]), .y(clamped[i*SUM_BITS+:SUM_BITS])
      );
    end
  end else begin : g_no_clamp
    assign clamped = value;
  end

  tde_tile_rescale #(
      .BYTES(BYTES), .DEPTH(TABLE_ROWS), .FIRST(0), .DELAY(AtClamped - 1), .IN_BITS(SUM_BITS),
      .SCALE_BITS(SCALE_BITS), .SHIFT_BITS(SHIFT_BITS), .OUT_BITS(SUM_BITS), .PIECES(ScalePieces),
      .DEEP(DEEP)
  ) u_scaled (.clk, .fills, .fill_row, .fill_part, .fill_data, .row, .x(clamped), .y(scaled));

  if (CURVE_BITS > 0) begin : g_curve
    tde_tile_curve #(
        .BYTES(BYTES), .DEPTH(TABLE_ROWS), .FIRST(Curve), .DELAY(AtScaled - 1), .BITS(SUM_BITS),
        .INPUT_BITS(CURVE_BITS), .FRACTION_BITS(FRACTION_BITS), .KNOT_BITS(KNOT_BITS),
        .KNOTS(KNOTS), .PIECES(CurvePieces), .DEEP(DEEP)
    ) u_curve (
        .clk, .fills, .fills_knots, .fill_at, .fill_part, .fill_data, .row, .x(scaled), .y(curved)
    );
  end else begin : g_no_curve
    wire unused_curve = &{fills_knots, KNOTS};
    assign curved = scaled;
  end

  if (SKIP_BYTES > 0) begin : g_skip
    // A skip is read just in time for its term to meet the value.
    localparam int TotalBits = TermBits + 1, AtSkip = AtCurved - ShifterCycles;
    logic [Bits-1:0] skip_at, late_skip_at;
    logic [BYTES*Byte-1:0] skip_word;
    logic [BYTES*TermBits-1:0] skip, term, late_term;
    logic [BYTES*TotalBits-1:0] total, scaled_total;
    logic [Width-1:0] multiplied, alone;
    logic has_read, read_first, read_sign, has_skip, used_skip, adds;

    wire reads = busy && beat < skip_digits[DigitBits-1:0];

    always_ff @(posedge clk) skip_at <= running ? skip_at + Bits'(reads) : first_skip;

    tde_delay #(.WIDTH(Bits), .CYCLES(AtSkip - 1 - BufferCycles)) u_skip_at (
        .clk, .enable(1'b1), .in_data(skip_at), .out_data(late_skip_at)
    );
    tde_tile_buffer #(
        .WIDTH(BYTES * Byte), .DEPTH(SKIP_WORDS), .IN_ULTRA(SKIP_IN_ULTRA), .DEEP(DEEP)
    ) u_skips (
        .clk(clk), .write(fills_skip), .write_at(fill_at), .in_data(fill_data),
        .read_at(late_skip_at), .out_data(skip_word)
    );
    tde_tile_delay #(.WIDTH(3), .CYCLES(AtSkip - 1)) u_read (
        .clk, .in_data({reads, beat == '0, skip_is_signed[0]}),
        .out_data({has_read, read_first, read_sign})
    );
    tde_tile_rescale #(
        .BYTES(BYTES), .DEPTH(TABLE_ROWS), .FIRST(Skip), .DELAY(AtSkip - 1), .IN_BITS(TermBits),
        .SCALE_BITS(0), .SHIFT_BITS(SHIFT_BITS), .OUT_BITS(TermBits), .DEEP(DEEP)
    ) u_term (.clk, .fills, .fill_row, .fill_part, .fill_data, .row, .x(skip), .y(term));
    tde_tile_rescale #(
        .BYTES(BYTES), .DEPTH(TABLE_ROWS), .FIRST(Total), .DELAY(AtProduct), .IN_BITS(TotalBits),
        .SCALE_BITS(0), .SHIFT_BITS(SHIFT_BITS), .OUT_BITS(TotalBits), .DEEP(DEEP)
    ) u_total (.clk, .fills, .fill_row, .fill_part, .fill_data, .row, .x(total), .y(scaled_total));

    if (FACTOR_BITS > 0) begin : g_product
      tde_tile_product #(
          .QUANTILES(QUANTILES), .BYTES(BYTES), .DEPTH(TABLE_ROWS), .FIRST(Product),
          .DELAY(AtCurved - 1), .BITS(SUM_BITS), .X_BITS(FACTOR_BITS), .OTHER_BITS(TermBits),
          .DRAWS(DRAWS), .PIECES(ProductPieces), .DEEP(DEEP)
      ) u_product (
          .clk, .rst_n, .starts, .fills, .fill_row, .fill_part, .fill_data, .row, .moves(fires),
          .first_position(starts_member), .x(curved), .other(term), .used_other(used_skip),
          .y(multiplied)
      );
    end else begin : g_no_product
      wire unused_product = &{starts, starts_member, QUANTILES};
      assign {used_skip, multiplied} = {1'b0, curved};
    end
    tde_tile_delay #(.WIDTH(BYTES * TermBits), .CYCLES(AtProduct - AtCurved)) u_late_term (
        .clk, .in_data(term), .out_data(late_term)
    );
    tde_delay #(.WIDTH(1), .CYCLES(AtProduct)) u_has_skip (
        .clk(clk), .enable(1'b1), .in_data(skip_digits[DigitBits-1:0] != '0), .out_data(has_skip)
    );
    tde_delay #(.WIDTH(1 + Width), .CYCLES(AtResult - AtProduct)) u_alone (
        .clk, .enable(1'b1), .in_data({has_skip && !used_skip, multiplied}),
        .out_data({adds, alone})
    );

    for (genvar i = 0; i < BYTES; i++) begin : g_item
      wire [Byte-1:0] code = skip_word[i*Byte+:Byte];
      wire [TermBits-Byte-1:0] above =
          read_first ? {(TermBits - Byte) {read_sign && code[Byte-1]}} :
              skip[i*TermBits+:TermBits-Byte];
      wire signed [TermBits-1:0] first = multiplied[i*SUM_BITS+:TermBits];
      wire signed [TermBits-1:0] second = late_term[i*TermBits+:TermBits];
      wire signed [TotalBits-1:0] both = scaled_total[i*TotalBits+:TotalBits];

      always_ff @(posedge clk) begin
        if (has_read) skip[i*TermBits+:TermBits] <= {above, code};
        total[i*TotalBits+:TotalBits] <= TotalBits'(first) + TotalBits'(second);
      end
      assign result[i*SUM_BITS+:SUM_BITS] = adds ? SUM_BITS'(both) : alone[i*SUM_BITS+:SUM_BITS];
    end
  end else begin : g_no_skip
    wire unused_skip = &{fills_skip, fill_at[Bits-1:RowBits], SKIP_IN_ULTRA, SKIP_WORDS, Total,
                         BufferCycles};
    wire unused_product = &{starts, starts_member, QUANTILES};
    assign result = curved;
  end

  tde_valid_delay #(.CYCLES(AtResult)) u_valid (
      .clk(clk), .rst_n(rst_n), .enable(1'b1), .in_valid(fires), .out_valid(result_valid)
  );
  tde_delay #(.WIDTH(2 + DigitBits), .CYCLES(AtResult)) u_marks (
      .clk(clk), .enable(1'b1), .in_data({to_head[0], ends_step, last_digit[DigitBits-1:0]}),
      .out_data({result_to_head, result_ends, result_digit})
  );

  always_ff @(posedge clk) begin
    if (result_valid) {codes, codes_to_head, codes_end} <= {result, result_to_head, result_ends};
    digit   <= result_valid ? result_digit : digit - 1'b1;
    sending <= rst_n && (result_valid || (sending && digit != '0));
    {word_valid, word_to_head, word_ends} <=
        {rst_n && sending, codes_to_head, codes_end && digit == '0};
  end
  for (genvar i = 0; i < BYTES; i++) begin : g_byte
    wire [SUM_BITS-1:0] code = codes[i*SUM_BITS+:SUM_BITS];
    always_ff @(posedge clk) word[i*Byte+:Byte] <= code[digit*Byte+:Byte];
  end
endmodule

`default_nettype wire
