// Reads the rows of FILE in a circle, one for each valid word. Latency 1.
// In a norm's table, this counter is the local counter that selects the pass's members.
`default_nettype none

module tde_table #(
    parameter     FILE     = "table.mem",
    parameter int WIDTH    = 8,
    parameter int DEPTH    = 4,
    parameter bit IN_BLOCK = DEPTH > 256
) (
    input  wire              clk,
    input  wire              rst_n,
    input  wire              enable,
    input  wire              valid,
    output logic [WIDTH-1:0] data
);
  logic [$clog2(DEPTH > 1 ? DEPTH : 2)-1:0] address;

  tde_counter #(.COUNT(DEPTH)) u_address (
      .clk(clk), .rst_n(rst_n), .step(enable && valid), .index(address)
  );
  tde_rom #(.FILE(FILE), .WIDTH(WIDTH), .DEPTH(DEPTH), .IN_BLOCK(IN_BLOCK)) u_rows (
      .clk(clk), .enable(enable), .address(address), .data(data)
  );
endmodule

`default_nettype wire
