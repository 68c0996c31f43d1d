// Reads the rows of FILE in order, wrapping around, one for each valid word. Latency 1.
// For a norm, this is how each pass gets its own members' scales and shifts: no member index travels
// with the data.
`default_nettype none

module tde_table #(
    parameter     FILE     = "table.mem",
    parameter int WIDTH    = 8,
    parameter int DEPTH    = 4,
    parameter bit IN_BLOCK = DEPTH > 256,
    parameter bit PADDED   = 0
) (
    input  wire              clk,
    input  wire              rst_n,
    input  wire              enable,
    input  wire              valid,
    output logic [WIDTH-1:0] data
);
  if (WIDTH < 1 || DEPTH < 1) begin : g_check
    $error("WIDTH and DEPTH must be at least 1");
  end

  logic [$clog2(DEPTH > 1 ? DEPTH : 2)-1:0] address;

  tde_counter #(.COUNT(DEPTH)) u_address (
      .clk(clk), .rst_n(rst_n), .step(enable && valid), .index(address)
  );
  tde_rom #(.FILE(FILE), .WIDTH(WIDTH), .DEPTH(DEPTH), .IN_BLOCK(IN_BLOCK), .PADDED(PADDED)) u_rows (
      .clk(clk), .enable(enable), .address(address), .data(data)
  );
endmodule

`default_nettype wire
