// As tde_table, with rows of ENTRIES that come over the load bus and not from a file. Latency 1.
//
// The bus is {valid, index[24], piece[16]}. The table takes the pieces from index FIRST on: row by
// row, each entry in whole pieces, the lowest first. It must not be read while it is loaded.
`default_nettype none

module tde_loaded_table #(
    parameter int ENTRIES = 2,
    parameter int BITS    = 18,
    parameter int DEPTH   = 3,
    parameter int FIRST   = 5
) (
    input  wire                     clk,
    input  wire                     rst_n,
    input  wire  [            40:0] load,
    input  wire                     enable,
    input  wire                     valid,
    output logic [ENTRIES*BITS-1:0] data
);
  localparam int Pieces = (BITS + 15) / 16;
  localparam int RowPieces = ENTRIES * Pieces;

  logic [RowPieces*16-1:0] pieces;
  logic [ENTRIES*BITS-1:0] row;
  logic active;

  wire [23:0] index = load[39:16];
  wire takes = load[40] && (active || index == 24'(FIRST));

  always_ff @(posedge clk) begin
    if (takes) pieces <= (RowPieces * 16)'({load[15:0], pieces} >> 16);
    if (!rst_n) active <= 1'b0;
    else if (takes) active <= index != 24'(FIRST + DEPTH * RowPieces - 1);
  end

  for (genvar i = 0; i < ENTRIES; i++) begin : g_entry
    assign row[i*BITS+:BITS] = pieces[i*Pieces*16+:BITS];
  end

  if (DEPTH == 1) begin : g_registers
    wire unused_ports = &{enable, valid};
    assign data = row;
  end else begin : g_memory
    logic [$clog2(DEPTH)-1:0] write_at, read_at;
    logic last_piece, whole;

    always_ff @(posedge clk) whole <= rst_n && takes && last_piece;

    tde_last #(.COUNT(RowPieces)) u_piece (.clk(clk), .rst_n(rst_n), .step(takes), .last(last_piece));
    tde_counter #(.COUNT(DEPTH)) u_write_at (.clk(clk), .rst_n(rst_n), .step(whole), .index(write_at));
    tde_counter #(.COUNT(DEPTH)) u_read_at (
        .clk(clk), .rst_n(rst_n), .step(enable && valid), .index(read_at)
    );
    tde_ram #(.WIDTH(ENTRIES * BITS), .DEPTH(DEPTH), .IN_BLOCK(DEPTH > 256)) u_rows (
        .clk(clk), .write(whole), .write_at(write_at), .in_data(row),
        .read(enable), .read_at(read_at), .out_data(data)
    );
  end
endmodule

`default_nettype wire
