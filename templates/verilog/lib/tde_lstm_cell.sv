// One unit of an LSTM for one member, with s the sigmoid curve and t(z) = 2 s(z) - 1:
//   z = term + round(sum / 2**GATE_SHIFT), saturated to GATE_BITS, for the gates i, f, g, o
//   cell = round(s(f) * old_cell + s(i) * t(g))      state = round(s(o) * t(2 * cell))
// Gates and cells have FRACTION_BITS fractional bits, and the state STATE_BITS - 1. Rounds half up.
// old_cell is needed 8 cycles after the terms, cell comes after 11 and state after 21; if DEEP, after
// 12, 16 and 32. Interval 1.
`default_nettype none

module tde_lstm_cell #(
    parameter     BASES              = "bases.mem",
    parameter     RISES              = "rises.mem",
    parameter int TERM_BITS          = 20,
    parameter int SUM_BITS           = 18,
    parameter int GATE_SHIFT         = 2,   // a negative one shifts left
    parameter int GATE_BITS          = 17,
    parameter int GATE_FRACTION_BITS = 12,
    parameter int FRACTION_BITS      = 16,
    parameter int CELL_BITS          = 22,
    parameter int STATE_BITS         = 8,
    parameter bit DEEP               = 0,
    parameter int INPUT_BITS         = 17,
    parameter int SEGMENT_BITS       = 8,
    parameter int STEP_BITS          = 8,
    parameter int RISE_BITS          = 12
) (
    input  wire                          clk,
    input  wire                          enable,
    input  wire         [4*TERM_BITS-1:0] terms,
    input  wire         [ 4*SUM_BITS-1:0] sums,
    input  wire signed  [  CELL_BITS-1:0] old_cell,
    output logic signed [  CELL_BITS-1:0] new_cell,
    output logic        [ STATE_BITS-1:0] state
);
  localparam int Bits = FRACTION_BITS + 2;  // of a gate or a tanh, signed
  localparam int ProductBits = Bits + CELL_BITS;
  localparam int CellShift = FRACTION_BITS - GATE_FRACTION_BITS - 1;
  localparam int Extra = DEEP ? 1 : 0, WideBits = DEEP ? 25 : 0;
  localparam int StateShift = 2 * FRACTION_BITS + 1 - STATE_BITS;
  localparam logic signed [Bits-1:0] Unit = Bits'(1) << FRACTION_BITS;

  if (STATE_BITS < 1) begin : g_check
    $error("STATE_BITS must be at least 1");
  end else if (CellShift < 1 || StateShift < 1) begin : g_check
    $error("FRACTION_BITS is too small to be rounded to GATE_FRACTION_BITS and STATE_BITS");
  end

  for (genvar i = 0; i < 4; i++) begin : g_gate
    logic [Bits-2:0] y;

    tde_gate #(
        .BASES(BASES), .RISES(RISES), .TERM_BITS(TERM_BITS), .SUM_BITS(SUM_BITS),
        .SHIFT(GATE_SHIFT), .GATE_BITS(GATE_BITS), .Y_BITS(Bits - 1), .INPUT_BITS(INPUT_BITS),
        .SEGMENT_BITS(SEGMENT_BITS), .STEP_BITS(STEP_BITS), .RISE_BITS(RISE_BITS), .DEEP(DEEP)
    ) u_gate (
        .clk(clk), .enable(enable),
        .term(terms[i*TERM_BITS+:TERM_BITS]), .sum(sums[i*SUM_BITS+:SUM_BITS]), .y(y)
    );
  end

  logic [Bits-2:0] of_cell;  // s(2 * cell)

  tde_gate #(
      .BASES(BASES), .RISES(RISES), .TERM_BITS(1), .SUM_BITS(CELL_BITS), .SHIFT(CellShift),
      .SUM_CYCLES(Extra), .GATE_BITS(GATE_BITS), .Y_BITS(Bits - 1), .INPUT_BITS(INPUT_BITS),
      .SEGMENT_BITS(SEGMENT_BITS), .STEP_BITS(STEP_BITS), .RISE_BITS(RISE_BITS), .DEEP(DEEP)
  ) u_of_cell (
      .clk(clk), .enable(enable), .term(1'b0), .sum(new_cell), .y(of_cell)
  );

  logic signed [ProductBits-1:0] kept, admitted, shown, late_kept, late_admitted, rounded;
  logic [Bits-2:0] show;

  tde_multiply #(.A_BITS(CELL_BITS), .B_BITS(Bits), .PRODUCT_BITS(ProductBits), .WIDE_BITS(WideBits))
  u_keep (
      .clk(clk), .enable(enable), .a(old_cell), .b({1'b0, g_gate[1].y}), .product(kept)
  );
  tde_multiply #(.A_BITS(Bits), .B_BITS(Bits), .PRODUCT_BITS(ProductBits)) u_admit (
      .clk(clk), .enable(enable),
      .a({g_gate[2].y, 1'b0} - Unit), .b({1'b0, g_gate[0].y}), .product(admitted)
  );
  tde_delay #(.WIDTH(Bits - 1), .CYCLES(DEEP ? 16 : 10), .ENDS_IN_FF(DEEP)) u_late_show (
      .clk(clk), .enable(enable), .in_data(g_gate[3].y), .out_data(show)
  );
  tde_multiply #(.A_BITS(Bits), .B_BITS(Bits), .PRODUCT_BITS(ProductBits)) u_show (
      .clk(clk), .enable(enable),
      .a({of_cell, 1'b0} - Unit), .b({1'b0, show}), .product(shown)
  );

  localparam logic signed [ProductBits-1:0] Step = ProductBits'(1);
  localparam logic signed [ProductBits-1:0] Highest = (Step << (STATE_BITS - 1)) - Step;
  wire signed [ProductBits-1:0] raised = admitted + (Step << (FRACTION_BITS - 1));
  wire signed [ProductBits-1:0] nearest = (shown + (Step << (StateShift - 1))) >>> StateShift;

  tde_delay #(.WIDTH(3 * ProductBits), .CYCLES(Extra)) u_products (
      .clk(clk), .enable(enable),
      .in_data({kept, raised, nearest}), .out_data({late_kept, late_admitted, rounded})
  );

  always_ff @(posedge clk) begin
    if (enable) begin
      new_cell <= CELL_BITS'((late_kept + late_admitted) >>> FRACTION_BITS);
      state    <= STATE_BITS'(rounded > Highest ? Highest : rounded);
    end
  end
endmodule

`default_nettype wire
