// Makes each code unsigned, by inverting its sign bit if it has one (offset binary), and sends it
// as DIGITS digits, the highest first.
// Latency 0, or 1 if DEEP and there are several digits. One output word a cycle.
// in_data is [ITEMS][BITS]; out_data is [ITEMS][DIGIT_BITS].
`default_nettype none

module tde_digits #(
    parameter int ITEMS      = 2,
    parameter int BITS       = 8,
    parameter bit SIGNED     = 1,
    parameter int DIGITS     = 3,
    parameter int DIGIT_BITS = 3,
    parameter bit DEEP       = 0
) (
    input  wire                         clk,
    input  wire                         rst_n,
    input  wire                         in_valid,
    output logic                        in_ready,
    input  wire  [      ITEMS*BITS-1:0] in_data,
    output logic                        out_valid,
    input  wire                         out_ready,
    output logic [ITEMS*DIGIT_BITS-1:0] out_data
);
  localparam logic [BITS-1:0] Lift = BITS'(SIGNED) << (BITS - 1);

  if (ITEMS < 1 || BITS < 1) begin : g_check
    $error("ITEMS and BITS must be at least 1");
  end else if (DIGITS * DIGIT_BITS < BITS) begin : g_check
    $error("DIGITS digits of DIGIT_BITS must cover all BITS");
  end

  localparam int Bits = DIGITS * DIGIT_BITS;
  localparam bit Waits = DEEP && DIGITS > 1;  // otherwise the first digit comes straight from the input

  logic last_digit, holds_digits;
  wire send = out_valid && out_ready;

  assign out_valid = holds_digits || (!Waits && in_valid);
  assign in_ready  = Waits ? !holds_digits || (out_ready && last_digit) : !holds_digits && out_ready;

  tde_last #(.COUNT(DIGITS)) u_last (.clk(clk), .rst_n(rst_n), .step(send), .last(last_digit));

  always_ff @(posedge clk) begin
    if (!rst_n || DIGITS == 1) holds_digits <= 1'b0;
    else if (in_ready) holds_digits <= in_valid;
    else if (send && last_digit) holds_digits <= 1'b0;
  end

  for (genvar i = 0; i < ITEMS; i++) begin : g_item
    wire [BITS-1:0] lifted = in_data[i*BITS+:BITS] ^ Lift;
    logic [Bits-1:0] held;
    wire [Bits-1:0] unsent = Waits || holds_digits ? held : Bits'(lifted);

    always_ff @(posedge clk) begin
      if (Waits && in_ready) held <= Bits'(lifted);
      else if (out_ready) held <= unsent << DIGIT_BITS;
    end
    assign out_data[i*DIGIT_BITS+:DIGIT_BITS] = unsent[Bits-1-:DIGIT_BITS];
  end
endmodule

`default_nettype wire
