// Low in the first cycle, and then whenever it likes. Registers without a reset start at any value.
module any_reset (
    input  wire clk,
    output wire rst_n
);
  wire  runs = $anyseq;
  logic started = 1'b0;

  assign rst_n = started && runs;
  always_ff @(posedge clk) started <= 1'b1;
endmodule
