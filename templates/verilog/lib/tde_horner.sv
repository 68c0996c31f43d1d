// The last stage of an unrolled layer. Each of DIGITS input words is the layer's result for one
// digit of its inputs, the highest digit first. Horner's rule joins them, wrapping at BITS:
//   out[lane][i] = offset[i] + the sum over the digits d of in[d][lane][i] << d * DIGIT_BITS
//
// OFFSETS is one row of [ITEMS][BITS]. The offset's digits fill the low bits that each shift
// empties, so they need no adder. Latency REGISTERED, one input word a cycle.
// in_data is [LANES][ITEMS][IN_BITS], unsigned.
`default_nettype none

module tde_horner #(
    parameter     OFFSETS    = "offsets.mem",
    parameter int LANES      = 2,
    parameter int ITEMS      = 2,
    parameter int IN_BITS    = 9,
    parameter int BITS       = 16,
    parameter int DIGITS     = 3,
    parameter int DIGIT_BITS = 3,
    parameter bit REGISTERED = 0
) (
    input  wire                            clk,
    input  wire                            rst_n,
    input  wire                            in_valid,
    output logic                           in_ready,
    input  wire  [LANES*ITEMS*IN_BITS-1:0] in_data,
    output logic                           out_valid,
    input  wire                            out_ready,
    output logic [   LANES*ITEMS*BITS-1:0] out_data
);
  if (LANES < 1 || ITEMS < 1 || IN_BITS < 1 || DIGIT_BITS < 1) begin : g_check
    $error("LANES, ITEMS, IN_BITS and DIGIT_BITS must be at least 1");
  end else if (IN_BITS > BITS) begin : g_check
    $error("IN_BITS must be at most BITS, the width of the sum");
  end

  logic [ITEMS*BITS-1:0] offsets;
  logic [$clog2(DIGITS > 1 ? DIGITS : 2)-1:0] place;
  logic last_digit;
  wire take = in_valid && in_ready;
  wire room = out_ready || (REGISTERED && !out_valid);

  assign in_ready = !last_digit || room;

  tde_valid_delay #(.CYCLES(int'(REGISTERED))) u_valid (
      .clk(clk), .rst_n(rst_n), .enable(room), .in_valid(in_valid && last_digit), .out_valid(out_valid)
  );
  tde_counter #(.COUNT(DIGITS)) u_place (.clk(clk), .rst_n(rst_n), .step(take), .index(place));
  tde_last #(.COUNT(DIGITS)) u_last (.clk(clk), .rst_n(rst_n), .step(take), .last(last_digit));
  tde_rom #(.FILE(OFFSETS), .WIDTH(ITEMS * BITS), .DEPTH(1)) u_offsets (
      .clk(clk), .enable(1'b1), .address(1'b0), .data(offsets)
  );

  for (genvar i = 0; i < LANES * ITEMS; i++) begin : g_item
    wire [BITS-1:0] offset = offsets[i%ITEMS*BITS+:BITS];
    logic [BITS-1:0] carried;
    wire [BITS-1:0] sum = carried + BITS'(in_data[i*IN_BITS+:IN_BITS]);

    if (DIGITS == 1) begin : g_whole
      wire unused_place = &{place, DIGIT_BITS};
      assign carried = offset;
    end else begin : g_digits
      wire [DIGIT_BITS-1:0] next_digits[0:DIGITS-1];
      for (genvar d = 0; d < DIGITS; d++) begin : g_digit
        assign next_digits[d] = DIGIT_BITS'(offset >> (2 * DIGITS - 2 - d) % DIGITS * DIGIT_BITS);
      end
      always_ff @(posedge clk) begin
        if (!rst_n || (take && last_digit)) carried <= offset >> (DIGITS - 1) * DIGIT_BITS;
        else if (take) carried <= BITS'({sum, next_digits[place]});
      end
    end
    tde_delay #(.WIDTH(BITS), .CYCLES(int'(REGISTERED))) u_sum (
        .clk(clk), .enable(room), .in_data(sum), .out_data(out_data[i*BITS+:BITS])
    );
  end
endmodule

`default_nettype wire
