// The dot product of BYTES inputs of 9 bits and as many weights of 8, all signed, with a multiplier
// for each. Latency $clog2(BYTES) + 3, and two more IN_LUTS.
`default_nettype none

module tde_tile_dot #(
    parameter int BYTES   = 8,
    parameter bit IN_LUTS = 1,

    localparam int Byte        = 8,
    localparam int XBits       = Byte + 1,
    localparam int ProductBits = 2 * Byte,
    localparam int DotBits     = ProductBits + $clog2(BYTES)
) (
    input  wire                    clk,
    input  wire                    rst_n,
    input  wire  [BYTES*XBits-1:0] x,
    input  wire  [ BYTES*Byte-1:0] weights,
    output logic [    DotBits-1:0] dot
);
  if (BYTES != 2 ** $clog2(BYTES)) begin : g_check
    $error("BYTES must be a power of two");
  end

  logic [BYTES*ProductBits-1:0] products;
  logic unused_valid;

  for (genvar i = 0; i < BYTES; i++) begin : g_input
    if (IN_LUTS) begin : g_luts
      // A tree over the weight's bits, with one adder between registers. The top bit is negative.
      localparam int QuarterBits = XBits + 2, HalfBits = XBits + 4;
      logic signed [XBits-1:0] a;
      logic [Byte-1:0] b;

      always_ff @(posedge clk) {a, b} <= {x[i*XBits+:XBits], weights[i*Byte+:Byte]};
      for (genvar n = 0; n < 4; n++) begin : g_quarter
        logic signed [QuarterBits-1:0] sum;
        wire [QuarterBits-1:0] low = b[2*n] ? QuarterBits'(a) : '0;
        wire [QuarterBits-1:0] high = b[2*n+1] ? QuarterBits'(a) << 1 : '0;
        always_ff @(posedge clk) sum <= n == 3 ? low - high : low + high;
      end
      for (genvar n = 0; n < 2; n++) begin : g_half
        logic signed [HalfBits-1:0] sum;
        always_ff @(posedge clk) sum <=
            HalfBits'(g_quarter[2*n].sum) + {g_quarter[2*n+1].sum, 2'b0};
      end
      wire [ProductBits-1:0] whole =
          ProductBits'(g_half[0].sum) + (ProductBits'(g_half[1].sum) << 4);
      tde_tile_delay #(.WIDTH(ProductBits), .CYCLES(1)) u_product (
          .clk, .in_data(whole), .out_data(products[i*ProductBits+:ProductBits])
      );
    end else begin : g_dsp
      tde_multiply #(.A_BITS(XBits), .B_BITS(Byte), .PRODUCT_BITS(ProductBits)) u_multiply (
          .clk, .enable(1'b1), .a(x[i*XBits+:XBits]), .b(weights[i*Byte+:Byte]),
          .product(products[i*ProductBits+:ProductBits])
      );
    end
  end

  tde_reduce #(
      .WAYS(BYTES), .ITEMS(1), .STEPS(1), .FOLDS(1), .IN_BITS(ProductBits), .OUT_BITS(DotBits)
  ) u_sum (
      .clk, .rst_n, .enable(1'b1), .in_valid(1'b1), .in_data(products), .out_valid(unused_valid),
      .out_data(dot)
  );
endmodule

`default_nettype wire
