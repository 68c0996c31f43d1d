// A folded norm and its activation:
//   out = min(max(floor((in * scale / 2**exponent + shift) / 2**GUARD_BITS), LOW), HIGH)
// The shifts include half an LSB of the result, so the floor rounds half up. With TIES_TO_EVEN, a
// sum whose guard bits are all 0 is a tie, and goes to the even code.
//
// SCALES and SHIFTS have TABLE_ROWS rows, by pass and then fold, of [TABLE_LANES][ITEMS] signed
// entries. EXPONENTS has [ITEMS] of exponent - MIN_EXPONENT for each fold. A FIXED_SCALE other
// than 0 replaces every scale, and saves the multipliers. If BOUNDED, the rows of BOUNDS,
// [low, high][TABLE_LANES][ITEMS][OUT_BITS], take the place of LOW and HIGH. IN_LANES is 1 where
// the trunk ends, and TABLE_LANES is 1 where the members share the tables; otherwise they are LANES.
//
// If RELOADABLE, the shifts, exponents and scales come in this order over tde_loaded_table's bus, and
// `saturations` counts the values below LOW if COUNTS_LOW, and above HIGH if COUNTS_HIGH.
//
// A product takes PRODUCT_CYCLES: 2 to 4, or with a fixed scale 1 or 2, or 0 if the tables have one row.
// With 4, a product too wide for a DSP of WIDE_BITS by 18 is split. SHORT adds the shift and saturates in
// one cycle. DISTANT puts a register after the tables, for block RAM at a fast clock.
// Latency PRODUCT_CYCLES + 2, 1 more if that is above 2 or FOLDS above 1, and 1 less if SHORT. Interval 1.
// in_data is [IN_LANES][ITEMS][IN_BITS]; out_data is [LANES][ITEMS][OUT_BITS].
`default_nettype none

module tde_rescale #(
    parameter     SCALES         = "scales.mem",
    parameter     SHIFTS         = "shifts.mem",
    parameter     EXPONENTS      = "exponents.mem",
    parameter     BOUNDS         = "bounds.mem",
    parameter int LANES          = 2,
    parameter int IN_LANES       = 1,
    parameter int TABLE_LANES    = 2,
    parameter int ITEMS          = 2,
    parameter int FOLDS          = 2,
    parameter int TABLE_ROWS     = 4,
    parameter int IN_BITS        = 18,
    parameter bit IN_SIGNED      = 1,
    parameter int SCALE_BITS     = 16,
    parameter int FIXED_SCALE    = 0,
    parameter int SHIFT_BITS     = 14,
    parameter int EXPONENT_BITS  = 3,
    parameter int MIN_EXPONENT   = 16,
    parameter int GUARD_BITS     = 4,
    parameter bit TIES_TO_EVEN   = 0,
    parameter int SUM_BITS       = 20,  // holds the scaled input plus the shift, and LOW and HIGH
    parameter int OUT_BITS       = 8,
    parameter int LOW            = 0,
    parameter int HIGH           = 255,
    parameter bit BOUNDED        = 0,
    parameter int PRODUCT_CYCLES = 3,
    parameter int WIDE_BITS      = 25,
    parameter bit SHORT          = 0,
    parameter bit DISTANT        = 0,
    parameter bit RELOADABLE     = 0,
    parameter int FIRST_PIECE    = 0,
    parameter bit COUNTS_LOW     = 0,
    parameter bit COUNTS_HIGH    = 0,

    localparam int IndexBits = 24,  // of tde_loaded_table's bus
    localparam int PieceBits = 16,
    localparam int LoadBits  = 1 + IndexBits + PieceBits,
    localparam int CountBits = 32
) (
    input  wire                               clk,
    input  wire                               rst_n,
    input  wire                               in_valid,
    output logic                              in_ready,
    input  wire  [IN_LANES*ITEMS*IN_BITS-1:0] in_data,
    output logic                              out_valid,
    input  wire                               out_ready,
    output logic [  LANES*ITEMS*OUT_BITS-1:0] out_data,
    input  wire  [              LoadBits-1:0] load,
    output logic [             CountBits-1:0] saturations
);
  localparam int Entries = TABLE_LANES * ITEMS;
  localparam int OperandBits = IN_SIGNED ? IN_BITS : IN_BITS + 1;
  localparam int ProductBits = OperandBits + SCALE_BITS;
  localparam int ScaledCycles = PRODUCT_CYCLES + (PRODUCT_CYCLES > 2 || FOLDS > 1 ? 1 : 0);
  localparam int RoundedCycles = ScaledCycles + (SHORT ? 0 : 1);
  localparam int InputCycles = FIXED_SCALE != 0 ? PRODUCT_CYCLES : 1;
  localparam int Travel = DISTANT ? 1 : 0;

  if (LANES < 1 || ITEMS < 1 || FOLDS < 1 || IN_BITS < 1 || SCALE_BITS < 1) begin : g_check
    $error("LANES, ITEMS, FOLDS, IN_BITS and SCALE_BITS must be at least 1");
  end else if ((IN_LANES != 1 && IN_LANES != LANES) ||
               (TABLE_LANES != 1 && TABLE_LANES != LANES)) begin : g_check
    $error("IN_LANES and TABLE_LANES must each be LANES, or 1 for all lanes to share");
  end else if (TABLE_ROWS % FOLDS != 0) begin : g_check
    $error("TABLE_ROWS must be a multiple of FOLDS, as each pass has a row for each fold");
  end else if (FIXED_SCALE == 0 && (PRODUCT_CYCLES < 2 || PRODUCT_CYCLES > 4)) begin : g_check
    $error("PRODUCT_CYCLES must be from 2 to 4 with a multiplier");
  end else if (TABLE_ROWS > 1 && PRODUCT_CYCLES < 1 + Travel) begin : g_check
    $error("PRODUCT_CYCLES must leave a cycle to read the tables, and two if DISTANT");
  end else if (LOW > HIGH) begin : g_check
    $error("LOW must be at most HIGH");
  end

  logic [IN_LANES*ITEMS*IN_BITS-1:0] inputs;
  logic [Entries*SCALE_BITS-1:0] scales;
  logic [Entries*SHIFT_BITS-1:0] shift_row, shifts;
  logic [ITEMS*EXPONENT_BITS-1:0] exponent_row, exponents;
  logic [2*Entries*OUT_BITS-1:0] bounds;
  logic [LANES*ITEMS-1:0] clipped;

  assign in_ready = !out_valid || out_ready;

  // valid[n] goes with the words that are n cycles in. A table is read 1 + Travel cycles before its use.
  wire [RoundedCycles+1:0] valid;
  assign valid[0]  = in_valid;
  assign out_valid = valid[RoundedCycles+1];
  for (genvar n = 0; n <= RoundedCycles; n++) begin : g_valid
    tde_valid_delay #(.CYCLES(1)) u_valid (
        .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(valid[n]), .out_valid(valid[n+1])
    );
  end

  tde_delay #(.WIDTH(IN_LANES * ITEMS * IN_BITS), .CYCLES(InputCycles)) u_inputs (
      .clk(clk), .enable(in_ready), .in_data(in_data), .out_data(inputs)
  );
  wire reads_exponents = valid[PRODUCT_CYCLES>Travel?PRODUCT_CYCLES-1-Travel : 0];
  wire reads_shifts = valid[ScaledCycles>Travel?ScaledCycles-1-Travel : 0];

  tde_delay #(.WIDTH(Entries * SHIFT_BITS + ITEMS * EXPONENT_BITS), .CYCLES(Travel)) u_rows (
      .clk(clk), .enable(in_ready), .in_data({shift_row, exponent_row}), .out_data({shifts, exponents})
  );

  if (RELOADABLE) begin : g_loaded
    localparam int ShiftPieces = (SHIFT_BITS + PieceBits - 1) / PieceBits;
    localparam int ExponentsAt = FIRST_PIECE + TABLE_ROWS * Entries * ShiftPieces;
    localparam int ScalesAt = ExponentsAt + FOLDS * ITEMS;
    logic [LANES*ITEMS-1:0] counted;

    tde_loaded_table #(
        .ENTRIES(Entries), .BITS(SHIFT_BITS), .DEPTH(TABLE_ROWS), .FIRST(FIRST_PIECE)
    ) u_shifts (
        .clk(clk), .rst_n(rst_n), .load(load), .enable(in_ready), .valid(reads_shifts),
        .data(shift_row)
    );
    tde_loaded_table #(
        .ENTRIES(ITEMS), .BITS(EXPONENT_BITS), .DEPTH(FOLDS), .FIRST(ExponentsAt)
    ) u_exponents (
        .clk(clk), .rst_n(rst_n), .load(load), .enable(in_ready), .valid(reads_exponents),
        .data(exponent_row)
    );
    tde_loaded_table #(
        .ENTRIES(Entries), .BITS(SCALE_BITS), .DEPTH(TABLE_ROWS), .FIRST(ScalesAt)
    ) u_scales (
        .clk(clk), .rst_n(rst_n), .load(load), .enable(in_ready), .valid(in_valid), .data(scales)
    );
    always_ff @(posedge clk) begin
      counted     <= rst_n && in_ready && valid[RoundedCycles] ? clipped : '0;
      saturations <= rst_n ? saturations + CountBits'($countones(counted)) : '0;
    end
  end else begin : g_stored
    wire unused_without_reloading = &{load, clipped, FIRST_PIECE};
    assign saturations = '0;

    tde_table #(.FILE(SHIFTS), .WIDTH(Entries * SHIFT_BITS), .DEPTH(TABLE_ROWS)) u_shifts (
        .clk(clk), .rst_n(rst_n), .enable(in_ready), .valid(reads_shifts), .data(shift_row)
    );
    tde_table #(.FILE(EXPONENTS), .WIDTH(ITEMS * EXPONENT_BITS), .DEPTH(FOLDS)) u_exponents (
        .clk(clk), .rst_n(rst_n), .enable(in_ready), .valid(reads_exponents), .data(exponent_row)
    );
    if (FIXED_SCALE == 0) begin : g_scales
      tde_table #(.FILE(SCALES), .WIDTH(Entries * SCALE_BITS), .DEPTH(TABLE_ROWS)) u_scales (
          .clk(clk), .rst_n(rst_n), .enable(in_ready), .valid(in_valid), .data(scales)
      );
    end else begin : g_fixed
      assign scales = {Entries{SCALE_BITS'(FIXED_SCALE)}};
    end
  end
  if (BOUNDED) begin : g_bounds
    tde_table #(.FILE(BOUNDS), .WIDTH(2 * Entries * OUT_BITS), .DEPTH(TABLE_ROWS)) u_bounds (
        .clk(clk), .rst_n(rst_n), .enable(in_ready), .valid(valid[RoundedCycles-1]), .data(bounds)
    );
  end else begin : g_limits
    assign bounds = {{Entries{OUT_BITS'(HIGH)}}, {Entries{OUT_BITS'(LOW)}}};
  end

  for (genvar i = 0; i < LANES * ITEMS; i++) begin : g_item
    wire [IN_BITS-1:0] code = inputs[i%(IN_LANES*ITEMS)*IN_BITS+:IN_BITS];
    wire signed [OperandBits-1:0] x = OperandBits'(code);
    wire [EXPONENT_BITS-1:0] exponent = exponents[i%ITEMS*EXPONENT_BITS+:EXPONENT_BITS];
    wire signed [SHIFT_BITS-1:0] shift = shifts[i%Entries*SHIFT_BITS+:SHIFT_BITS];
    wire signed [SCALE_BITS-1:0] scale = scales[i%Entries*SCALE_BITS+:SCALE_BITS];
    logic signed [ProductBits-1:0] product;
    logic signed [SUM_BITS-1:0] scaled, rounded;

    if (FIXED_SCALE != 0) begin : g_fixed
      assign product = ProductBits'(x) * ProductBits'(scale);
    end else begin : g_multiply
      if (SCALE_BITS == 2) begin : g_sign  // as before a bipolar quantizer; it takes no DSP
        wire [ProductBits-1:0] once = scale[0] ? ProductBits'(x) : '0;
        wire [ProductBits-1:0] twice = scale[1] ? ProductBits'(x) << 1 : '0;
        tde_delay #(.WIDTH(ProductBits), .CYCLES(PRODUCT_CYCLES - 1)) u_product (
            .clk(clk), .enable(in_ready), .in_data(once - twice), .out_data(product)
        );
      end else if (PRODUCT_CYCLES == 2) begin : g_short
        always_ff @(posedge clk) if (in_ready) product <= x * scale;
      end else begin : g_long
        logic [ProductBits-1:0] early;
        tde_multiply #(
            .A_BITS(OperandBits), .B_BITS(SCALE_BITS), .WIDE_BITS(PRODUCT_CYCLES == 4 ? WIDE_BITS : 0)
        ) u_multiply (
            .clk(clk), .enable(in_ready), .a(x), .b(scale), .product(early)
        );
        tde_delay #(.WIDTH(ProductBits), .CYCLES(PRODUCT_CYCLES == 4 ? 1 : 0)) u_product (
            .clk(clk), .enable(in_ready), .in_data(early), .out_data(product)
        );
      end
    end

    // The product's low bits can be dropped before `shift` is added: as `shift` is an integer, the
    // floor is the same.
    tde_delay #(.WIDTH(SUM_BITS), .CYCLES(ScaledCycles - PRODUCT_CYCLES)) u_scaled (
        .clk(clk), .enable(in_ready),
        .in_data(SUM_BITS'(ProductBits'(product >>> MIN_EXPONENT >>> exponent))), .out_data(scaled)
    );
    wire signed [SUM_BITS-1:0] sum = scaled + SUM_BITS'(shift);
    wire signed [SUM_BITS-1:0] half_up = sum >>> GUARD_BITS;
    wire is_tie = TIES_TO_EVEN && sum[GUARD_BITS-1:0] == '0;
    tde_delay #(.WIDTH(SUM_BITS), .CYCLES(RoundedCycles - ScaledCycles)) u_rounded (
        .clk(clk), .enable(in_ready),
        .in_data({half_up[SUM_BITS-1:1], half_up[0] && !is_tie}), .out_data(rounded)
    );
    assign clipped[i] = (COUNTS_LOW && rounded < SUM_BITS'(LOW)) || (COUNTS_HIGH && rounded > SUM_BITS'(HIGH));

    tde_saturate #(.IN_BITS(SUM_BITS), .OUT_BITS(OUT_BITS), .SIGNED(LOW < 0)) u_saturate (
        .clk(clk), .enable(in_ready), .x(rounded), .low(bounds[i%Entries*OUT_BITS+:OUT_BITS]),
        .high(bounds[(Entries+i%Entries)*OUT_BITS+:OUT_BITS]), .y(out_data[i*OUT_BITS+:OUT_BITS])
    );
  end
endmodule

`default_nettype wire
