// sum = base + operand + 2**START, wrapping at BITS. Below START, one of the two must be all zeros,
// and needs no adder. No registers.
//
// Subtracting the complement keeps `base` on the carry chain's own input. So the logic that makes
// an operand's bit fits into the LUT that adds it, and a zero bit needs none.
`default_nettype none

module tde_add #(
    parameter int BITS  = 10,
    parameter int START = 3
) (
    input  wire  [BITS-1:0] base,
    input  wire  [BITS-1:0] operand,
    output logic [BITS-1:0] sum
);
  localparam logic [BITS-1:0] Upper = {BITS{1'b1}} << START;

  wire [BITS-1:0] upper = (base >> START) - ~(operand >> START);

  assign sum = upper << START | (base | operand) & ~Upper;
endmodule

`default_nettype wire
