// y = x / DIVISOR for unsigned x, rounding half up if ROUNDS, and else down. Exact for every x.
// Latency ROUNDS, and tde_product's PRODUCT_CYCLES more unless DIVISOR is a power of two. Interval 1.
`default_nettype none

module tde_divide #(
    parameter int DIVISOR        = 5,
    parameter int X_BITS         = 12,
    parameter int Y_BITS         = 10,
    parameter bit ROUNDS         = 1,
    parameter int PRODUCT_CYCLES = 4
) (
    input  wire               clk,
    input  wire               enable,
    input  wire  [X_BITS-1:0] x,
    output logic [Y_BITS-1:0] y
);
  localparam int Bits = X_BITS + int'(ROUNDS);
  localparam int Log = $clog2(DIVISOR);
  localparam int Half = ROUNDS ? DIVISOR / 2 : 0;
  localparam int ConstantBits = 128;  // in which the reciprocal is computed

  if (DIVISOR < 1 || X_BITS < 1 || Y_BITS < 1) begin : g_check
    $error("DIVISOR, X_BITS and Y_BITS must be at least 1");
  end else if (X_BITS < Log) begin : g_check
    $error("X_BITS must be at least $clog2(DIVISOR), or adding the rounding half overflows");
  end else if (DIVISOR != 2 ** Log && Bits + Log >= ConstantBits) begin : g_check
    $error("X_BITS is too wide for an exact reciprocal of DIVISOR");
  end

  // verilator lint_off UNUSEDSIGNAL
  // x + DIVISOR / 2, whose low bits are unused if the division is a shift.
  logic [Bits-1:0] lifted;
  // verilator lint_on UNUSEDSIGNAL

  tde_delay #(.WIDTH(Bits), .CYCLES(int'(ROUNDS))) u_lifted (
      .clk(clk), .enable(enable),
      .in_data(Bits'(x) + Bits'(Half)), .out_data(lifted)
  );

  if (DIVISOR == 2 ** Log) begin : g_shift
    wire unused_without_a_product = &PRODUCT_CYCLES;
    assign y = Y_BITS'(lifted >> Log);
  end else begin : g_reciprocal
    // The reciprocal is rounded up at Bits + Log fractional bits. The product is then too large by
    // less than 1 / DIVISOR, which cannot change its integer part.
    localparam logic [ConstantBits-1:0] One = 1;
    localparam logic [ConstantBits-1:0] Reciprocal = (One << (Bits + Log)) / ConstantBits'(DIVISOR) + One;
    logic [2*Bits+2:0] product;
    tde_product #(.A_BITS(Bits + 2), .B_BITS(Bits + 1), .CYCLES(PRODUCT_CYCLES)) u_product (
        .clk(clk), .enable(enable),
        .a(Reciprocal[Bits+1:0]), .b({1'b0, lifted}), .c('0), .y(product)
    );
    assign y = Y_BITS'(product >> (Bits + Log));
  end
endmodule

`default_nettype wire
