// y = the low Y_BITS of a * b + c, all signed, from the products of pieces that each fit one
// multiplier. Interval 1. Latency CYCLES, which says what has a register besides those products:
//   1  nothing, so there should be one piece, and y comes late in its cycle
//   2  y; there should be at most two pieces
//   3  y and the operands
//   4  y; the products once more, with c in the first; and their sums for each piece of b
//   5  all of these
`default_nettype none

module tde_product #(
    parameter int A_BITS = 27,
    parameter int B_BITS = 20,
    parameter int Y_BITS = A_BITS + B_BITS,
    parameter int CYCLES = 5
) (
    input  wire               clk,
    input  wire               enable,
    input  wire  [A_BITS-1:0] a,
    input  wire  [B_BITS-1:0] b,
    input  wire  [Y_BITS-1:0] c,
    output logic [Y_BITS-1:0] y
);
  localparam int NarrowPort = 18;
`ifdef TDE_SPLIT_PRODUCTS
  localparam int WidePort = NarrowPort;
`else
  localparam int WidePort = 25;
`endif
  localparam int APort = A_BITS < B_BITS ? NarrowPort : WidePort;
  localparam int BPort = NarrowPort + WidePort - APort;
  // A multiplier is signed, and all pieces but the top one are unsigned: they get a bit less.
  localparam int AStep = APort - 1, BStep = BPort - 1;
  localparam int Columns = A_BITS > 1 ? (A_BITS + AStep - 2) / AStep : 1;
  localparam int Rows = B_BITS > 1 ? (B_BITS + BStep - 2) / BStep : 1;
  localparam int OperandCycles = CYCLES > 1 ? CYCLES % 2 : 0, SumCycles = CYCLES > 3 ? 1 : 0;

  if (A_BITS < 1 || B_BITS < 1 || Y_BITS < 1) begin : g_check
    $error("A_BITS, B_BITS and Y_BITS must be at least 1");
  end else if (CYCLES < 1 || CYCLES > 5) begin : g_check
    $error("CYCLES must be from 1 to 5");
  end

  logic [Y_BITS-1:0] late_c;

  tde_delay #(.WIDTH(Y_BITS), .CYCLES(OperandCycles + 1)) u_c (
      .clk(clk), .enable(enable), .in_data(c), .out_data(late_c)
  );

  for (genvar row = 0; row < Rows; row++) begin : g_row
    localparam bit BTop = row == Rows - 1;
    localparam int BLow = row * BStep, BBits = BTop ? B_BITS - BLow : BPort;
    logic [Y_BITS-1:0] row_sum, total;

    for (genvar column = 0; column < Columns; column++) begin : g_column
      localparam bit ATop = column == Columns - 1, IsFirst = row == 0 && column == 0;
      localparam int ALow = column * AStep, ABits = ATop ? A_BITS - ALow : APort;
      localparam int Bits = IsFirst ? Y_BITS : ABits + BBits;

      wire signed [ABits-1:0] x = a[ALow+:ABits] & {ABits{1'b1}} >> !ATop;
      wire signed [BBits-1:0] w = b[BLow+:BBits] & {BBits{1'b1}} >> !BTop;
      // verilator lint_off UNUSEDSIGNAL
      // The bits beyond Y_BITS are dropped.
      logic signed [ABits+BBits-1:0] partial;
      logic signed [Bits-1:0] piece;
      // verilator lint_on UNUSEDSIGNAL
      logic [Y_BITS-1:0] sum;

      if (OperandCycles > 0) begin : g_held
        tde_multiply #(.A_BITS(ABits), .B_BITS(BBits)) u_multiply (
            .clk(clk), .enable(enable), .a(x), .b(w), .product(partial)
        );
      end else begin : g_direct
        always_ff @(posedge clk) if (enable) partial <= x * w;
      end
      wire signed [Bits-1:0] addend = IsFirst ? Bits'(late_c) : '0;
      wire [Bits-1:0] early_piece = Bits'(partial) + addend;
      tde_delay #(.WIDTH(Bits), .CYCLES(SumCycles)) u_piece (
          .clk(clk), .enable(enable), .in_data(early_piece), .out_data(piece)
      );
      if (column == 0) begin : g_first
        assign sum = Y_BITS'(piece);
      end else begin : g_next
        assign sum = g_column[column-1].sum + (Y_BITS'(piece) << ALow);
      end
    end

    tde_delay #(.WIDTH(Y_BITS), .CYCLES(SumCycles)) u_row (
        .clk(clk), .enable(enable), .in_data(g_column[Columns-1].sum), .out_data(row_sum)
    );
    if (row == 0) begin : g_first
      assign total = row_sum;
    end else begin : g_next
      // The bits below this row need no adder.
      localparam logic [Y_BITS-1:0] Upper = {Y_BITS{1'b1}} << BLow;
      wire [Y_BITS-1:0] earlier = g_row[row-1].total;
      assign total = ((earlier >> BLow) + row_sum) << BLow | earlier & ~Upper;
    end
  end

  tde_delay #(.WIDTH(Y_BITS), .CYCLES(CYCLES > 1 ? 1 : 0)) u_y (
      .clk(clk), .enable(enable), .in_data(g_row[Rows-1].total), .out_data(y)
  );
endmodule

`default_nettype wire
