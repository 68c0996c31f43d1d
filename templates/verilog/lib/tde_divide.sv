// y = x / DIVISOR for unsigned x, rounding half up. Exact for every x.
// Latency 1 if DIVISOR is a power of two, else 3. Interval 1.
`default_nettype none

module tde_divide #(
    parameter int DIVISOR = 5,
    parameter int X_BITS  = 12,  // at least $clog2(DIVISOR)
    parameter int Y_BITS  = 10
) (
    input  wire               clk,
    input  wire               enable,
    input  wire  [X_BITS-1:0] x,
    output logic [Y_BITS-1:0] y
);
  localparam int Bits = X_BITS + 1;
  localparam int Log = $clog2(DIVISOR);

  // verilator lint_off UNUSEDSIGNAL
  // A shift drops the low bits.
  logic [Bits-1:0] lifted;
  // verilator lint_on UNUSEDSIGNAL

  always_ff @(posedge clk) if (enable) lifted <= Bits'(x) + Bits'(DIVISOR / 2);

  if (DIVISOR == 2 ** Log) begin : g_shift
    assign y = Y_BITS'(lifted >> Log);
  end else begin : g_reciprocal
    // Rounded up at Bits + Log fractional bits, the reciprocal errs by less than 1 / DIVISOR.
    localparam logic [127:0] Reciprocal = (128'd1 << (Bits + Log)) / 128'(DIVISOR) + 128'd1;
    logic [2*Bits+2:0] product;
    tde_multiply #(.A_BITS(Bits + 1), .B_BITS(Bits + 2)) u_multiply (
        .clk(clk), .enable(enable),
        .a({1'b0, lifted}), .b(Reciprocal[Bits+1:0]), .product(product)
    );
    assign y = Y_BITS'(product >> (Bits + Log));
  end
endmodule

`default_nettype wire
