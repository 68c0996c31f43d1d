// product = a * b, all signed, with all of each DSP's registers. Latency PIECES + 2.
//
// The wider operand is cut into PIECES, of which all but the top one have 17 bits. Each DSP adds
// its product to that of the piece below, shifted by those 17 bits as its cascade can.
`default_nettype none

module tde_tile_multiply #(
    parameter int A_BITS = 32,
    parameter int B_BITS = 16,
    parameter int PIECES = 2
) (
    input  wire                             clk,
    input  wire         [       A_BITS-1:0] a,
    input  wire         [       B_BITS-1:0] b,
    output logic signed [A_BITS+B_BITS-1:0] product
);
  localparam int Step = 17;
  localparam int WideBits = A_BITS >= B_BITS ? A_BITS : B_BITS;
  localparam int NarrowBits = A_BITS + B_BITS - WideBits;

  if (PIECES < 1 || (PIECES - 1) * Step >= WideBits) begin : g_check
    $error("PIECES must be at least 1, and leave a bit for the top one");
  end

  logic [WideBits-1:0] wide;
  logic [NarrowBits-1:0] narrow;

  assign {wide, narrow} = A_BITS >= B_BITS ? {a, b} : {b, a};

  for (genvar n = 0; n < PIECES; n++) begin : g_piece
    localparam bit IsTop = n == PIECES - 1;
    localparam int Bits = IsTop ? WideBits - n * Step : Step, SignedBits = IsTop ? Bits : Bits + 1;
    localparam int SumBits = SignedBits + NarrowBits, KeptBits = IsTop ? SumBits : Step;
    logic [Bits-1:0] piece;
    logic [NarrowBits-1:0] factor;
    logic signed [SumBits-1:0] partial, sum;
    wire [SignedBits-1:0] operand = SignedBits'(piece);

    tde_delay #(.WIDTH(Bits + NarrowBits), .CYCLES(n)) u_skew (
        .clk, .enable(1'b1), .in_data({wide[n*Step+:Bits], narrow}), .out_data({piece, factor})
    );
    tde_multiply #(.A_BITS(SignedBits), .B_BITS(NarrowBits)) u_multiply (
        .clk, .enable(1'b1), .a(operand), .b(factor), .product(partial)
    );
    if (n == 0) begin : g_first
      always_ff @(posedge clk) sum <= partial;
    end else begin : g_next
      wire signed [NarrowBits:0] below = g_piece[n-1].sum[Step+:NarrowBits+1];
      always_ff @(posedge clk) sum <= partial + SumBits'(below);
    end
    tde_tile_delay #(.WIDTH(KeptBits), .CYCLES(PIECES - 1 - n)) u_result (
        .clk, .in_data(sum[KeptBits-1:0]), .out_data(product[n*Step+:KeptBits])
    );
  end
endmodule

`default_nettype wire
