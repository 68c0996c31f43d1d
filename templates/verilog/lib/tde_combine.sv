// out[i] = first[i] * 2**FIRST_SHIFT + second[i], or with MULTIPLIES their product. Exact.
// Latency 2, or 5 for a product IN_PIECES, with a cycle for each adder that joins them. Interval 1.
// A word is taken from both streams in the same cycle.
`default_nettype none

module tde_combine #(
    parameter int ITEMS         = 2,
    parameter int FIRST_BITS    = 8,
    parameter bit FIRST_SIGNED  = 0,
    parameter int SECOND_BITS   = 10,
    parameter bit SECOND_SIGNED = 1,
    parameter int OUT_BITS      = 11,
    parameter bit MULTIPLIES    = 0,
    parameter bit IN_PIECES     = 0,
    parameter int FIRST_SHIFT   = 0
) (
    input  wire                          clk,
    input  wire                          rst_n,
    input  wire                          first_valid,
    output logic                         first_ready,
    input  wire  [ ITEMS*FIRST_BITS-1:0] first_data,
    input  wire                          second_valid,
    output logic                         second_ready,
    input  wire  [ITEMS*SECOND_BITS-1:0] second_data,
    output logic                         out_valid,
    input  wire                          out_ready,
    output logic [   ITEMS*OUT_BITS-1:0] out_data
);
  localparam int ABits = FIRST_SIGNED ? FIRST_BITS : FIRST_BITS + 1;
  localparam int BBits = SECOND_SIGNED ? SECOND_BITS : SECOND_BITS + 1;

  if (ITEMS < 1 || FIRST_BITS < 1 || SECOND_BITS < 1 || OUT_BITS < 1) begin : g_check
    $error("ITEMS, FIRST_BITS, SECOND_BITS and OUT_BITS must be at least 1");
  end else if (FIRST_SHIFT < 0 || (MULTIPLIES && FIRST_SHIFT != 0)) begin : g_check
    $error("FIRST_SHIFT must be 0 or more, and 0 with MULTIPLIES: only a sum is shifted");
  end

  wire advance = !out_valid || out_ready;

  assign first_ready  = advance && second_valid;
  assign second_ready = advance && first_valid;

  tde_valid_delay #(.CYCLES(MULTIPLIES && IN_PIECES ? 5 : 2)) u_valid (
      .clk(clk), .rst_n(rst_n), .enable(advance),
      .in_valid(first_valid && second_valid), .out_valid(out_valid)
  );

  for (genvar i = 0; i < ITEMS; i++) begin : g_item
    wire signed [ABits-1:0] a = ABits'(first_data[i*FIRST_BITS+:FIRST_BITS]);
    wire signed [BBits-1:0] b = BBits'(second_data[i*SECOND_BITS+:SECOND_BITS]);
    if (MULTIPLIES && IN_PIECES) begin : g_pieces
      tde_product #(.A_BITS(ABits), .B_BITS(BBits), .Y_BITS(OUT_BITS), .CYCLES(5)) u_multiply (
          .clk(clk), .enable(advance), .a(a), .b(b), .c('0), .y(out_data[i*OUT_BITS+:OUT_BITS])
      );
    end else if (MULTIPLIES) begin : g_product
      tde_multiply #(.A_BITS(ABits), .B_BITS(BBits), .PRODUCT_BITS(OUT_BITS)) u_multiply (
          .clk(clk), .enable(advance), .a(a), .b(b), .product(out_data[i*OUT_BITS+:OUT_BITS])
      );
    end else begin : g_sum
      tde_delay #(.WIDTH(OUT_BITS), .CYCLES(2)) u_delay (
          .clk(clk), .enable(advance),
          .in_data((OUT_BITS'(a) << FIRST_SHIFT) + OUT_BITS'(b)),
          .out_data(out_data[i*OUT_BITS+:OUT_BITS])
      );
    end
  end
endmodule

`default_nettype wire
