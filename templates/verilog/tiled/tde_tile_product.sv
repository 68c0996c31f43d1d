// y = round(x * factor * 2**16 / 2**right) for BYTES channels, or x itself. The factor is `other`,
// or a Bayesian layer's Gaussian noise, which is a function of its key and its place as in
// tde_sample.
//
// Part FIRST of a table row has a byte each for whether to multiply by `other`, whether by noise,
// and `right`. If DRAWS, its upper 32 bits have the step from one position's places to the next,
// and the next part has the layer's key and then the member's first place. `moves` and
// `first_position` come with `row`, and x DELAY + 1 cycles later. Latency PIECES + 3, and
// 1 + DEEP more if DRAWS.
`default_nettype none

module tde_tile_product #(
    parameter     QUANTILES  = "quantiles.mem",
    parameter int BYTES      = 8,
    parameter int DEPTH      = 64,
    parameter int FIRST      = 0,
    parameter int DELAY      = 11,
    parameter int BITS       = 32,  // of x and y
    parameter int X_BITS     = 17,  // of an x that is multiplied
    parameter int OTHER_BITS = 17,
    parameter bit DRAWS      = 1,
    parameter int PIECES     = 1,   // of the multiplier
    parameter int DEEP       = 1,

    localparam int Byte     = 8,
    localparam int PartBits = 6,
    localparam int RowBits  = $clog2(DEPTH)
) (
    input  wire                         clk,
    input  wire                         rst_n,
    input  wire                         starts,  // a frame
    input  wire                         fills,
    input  wire  [         RowBits-1:0] fill_row,
    input  wire  [        PartBits-1:0] fill_part,
    input  wire  [      BYTES*Byte-1:0] fill_data,
    input  wire  [         RowBits-1:0] row,
    input  wire                         moves,
    input  wire                         first_position,
    input  wire  [      BYTES*BITS-1:0] x,
    input  wire  [BYTES*OTHER_BITS-1:0] other,
    output logic                        used_other,
    output logic [      BYTES*BITS-1:0] y
);
  localparam int WordBits = 32, NoiseBits = 8, NoiseCycles = 7, Lift = 16, RightBits = 6;
  localparam int ProductBits = X_BITS + OTHER_BITS, WideBits = ProductBits + Lift + 1;
  localparam int AtProduct = PIECES + 2, AtResult = AtProduct + (DRAWS ? 1 + DEEP : 0);
  localparam logic [WordBits-1:0] KeyStep = 'h9E3779B9;

  if (OTHER_BITS < NoiseBits || X_BITS > BITS || (DRAWS && DELAY < NoiseCycles + 2)) begin : g_check
    $error("OTHER_BITS must hold the noise, X_BITS fit BITS, and DELAY leave time to draw");
  end

  logic [Byte-1:0] by_other, by_noise;
  logic [RightBits-1:0] right;
  logic [BYTES*NoiseBits-1:0] noise;
  logic [BYTES*BITS-1:0] plain;
  logic applies, takes_other;

  tde_tile_field #(
      .BYTES(BYTES), .DEPTH(DEPTH), .FIRST(FIRST), .ITEMS(1), .BITS(2 * Byte + RightBits),
      .DELAY(DELAY)
  ) u_kind (
      .clk, .fills, .fill_row, .fill_part, .fill_data, .row, .numbers({right, by_noise, by_other})
  );
  tde_delay #(.WIDTH(2 + BYTES * BITS), .CYCLES(AtResult)) u_plain (
      .clk(clk), .enable(1'b1), .in_data({by_other != '0, {by_noise, by_other} != '0, x}),
      .out_data({takes_other, applies, plain})
  );
  always_ff @(posedge clk) used_other <= takes_other;

  if (DRAWS) begin : g_noise
    localparam int Early = DELAY - NoiseCycles - 2;
    logic [WordBits-1:0] frame_key, layer_key, key, first_place, place_step, place, unused_kind;
    logic [RightBits-1:0] late_right;
    logic has_position, is_first;

    tde_tile_field #(
        .BYTES(BYTES), .DEPTH(DEPTH), .FIRST(FIRST), .ITEMS(1), .BITS(2 * WordBits), .DELAY(Early)
    ) u_step (
        .clk, .fills, .fill_row, .fill_part, .fill_data, .row, .numbers({place_step, unused_kind})
    );
    tde_tile_field #(
        .BYTES(BYTES), .DEPTH(DEPTH), .FIRST(FIRST + 1), .ITEMS(1), .BITS(2 * WordBits),
        .DELAY(Early)
    ) u_key (
        .clk, .fills, .fill_row, .fill_part, .fill_data, .row, .numbers({first_place, layer_key})
    );
    tde_tile_delay #(.WIDTH(2), .CYCLES(Early + 1)) u_position (
        .clk, .in_data({moves, first_position}), .out_data({has_position, is_first})
    );
    tde_tile_delay #(.WIDTH(RightBits), .CYCLES(AtProduct)) u_right (
        .clk, .in_data(right), .out_data(late_right)
    );
    always_ff @(posedge clk) begin
      if (!rst_n) frame_key <= -KeyStep;
      else if (starts) frame_key <= frame_key + KeyStep;
      if (has_position) place <= is_first ? first_place : place + place_step;
      key <= frame_key + layer_key;
    end
    for (genvar i = 0; i < BYTES; i++) begin : g_item
      logic [WordBits-1:0] word;
      always_ff @(posedge clk) word <= (place + WordBits'(i)) ^ key;
      tde_gaussian #(.QUANTILES(QUANTILES)) u_gaussian (
          .clk(clk), .enable(1'b1), .word(word), .value(noise[i*NoiseBits+:NoiseBits])
      );
    end
  end else begin : g_no_noise
    wire unused_without_noise = &{rst_n, starts, moves, first_position, right, QUANTILES};
    assign noise = '0;
  end

  for (genvar i = 0; i < BYTES; i++) begin : g_item
    // verilator lint_off UNUSEDSIGNAL
    // A result fits BITS, whatever its operands would allow.
    logic signed [ProductBits-1:0] product;
    // verilator lint_on UNUSEDSIGNAL
    logic [BITS-1:0] result;
    wire signed [NoiseBits-1:0] drawn = noise[i*NoiseBits+:NoiseBits];
    wire [OTHER_BITS-1:0] factor =
        DRAWS && by_noise != '0 ? OTHER_BITS'(drawn) : other[i*OTHER_BITS+:OTHER_BITS];

    tde_tile_multiply #(.A_BITS(X_BITS), .B_BITS(OTHER_BITS), .PIECES(PIECES)) u_multiply (
        .clk, .a(x[i*BITS+:X_BITS]), .b(factor), .product
    );
    if (DRAWS) begin : g_rounded
      logic signed [WideBits-1:0] halves;
      wire [WideBits-1:0] lifted = {product, (Lift + 1)'(0)};
      tde_tile_shift #(.BITS(WideBits), .PLACE_BITS(RightBits), .DEEP(DEEP)) u_halves (
          .clk, .x(lifted), .places(g_noise.late_right), .y(halves)
      );
      wire signed [WideBits-1:0] rounded = halves + WideBits'(1);
      assign result = BITS'(rounded >>> 1);
    end else begin : g_whole
      assign result = BITS'(product);
    end
    always_ff @(posedge clk) y[i*BITS+:BITS] <= applies ? result : plain[i*BITS+:BITS];
  end
endmodule

`default_nettype wire
