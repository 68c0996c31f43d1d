// data = row `address` of FILE, which has one hexadecimal row a line. Latency 1.
`default_nettype none

module tde_rom #(
    parameter     FILE  = "rom.mem",
    parameter int WIDTH = 8,
    parameter int DEPTH = 4
) (
    input  wire                                      clk,
    input  wire                                      enable,
    input  wire  [$clog2(DEPTH > 1 ? DEPTH : 2)-1:0] address,
    output logic [                        WIDTH-1:0] data
);
  logic [WIDTH-1:0] rows[0:DEPTH-1];

  initial $readmemh(FILE, rows);

  always_ff @(posedge clk) if (enable) data <= rows[address];
endmodule

`default_nettype wire
