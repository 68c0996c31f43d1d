// One field of the tables: for each of DEPTH rows, ITEMS numbers of BITS bits, in LUTs.
//
// The field is the parts of a row from FIRST on, each with one byte of every number, the lowest
// first. With ITEMS of 1 it is one part, whose bytes are those of one number.
// The numbers of `row` come DELAY + 1 cycles later.
`default_nettype none

module tde_tile_field #(
    parameter int BYTES = 8,
    parameter int DEPTH = 64,
    parameter int FIRST = 0,
    parameter int ITEMS = 8,
    parameter int BITS  = 18,
    parameter int DELAY = 1,

    localparam int Byte     = 8,
    localparam int PartBits = 6,
    localparam int RowBits  = $clog2(DEPTH)
) (
    input  wire                   clk,
    input  wire                   fills,
    input  wire  [   RowBits-1:0] fill_row,
    input  wire  [  PartBits-1:0] fill_part,
    // verilator lint_off UNUSEDSIGNAL
    // A number need not fill its bytes.
    input  wire  [BYTES*Byte-1:0] fill_data,
    // verilator lint_on UNUSEDSIGNAL
    input  wire  [   RowBits-1:0] row,
    output logic [ITEMS*BITS-1:0] numbers
);
  localparam int Stride = ITEMS == 1 ? BYTES * Byte : Byte, Parts = (BITS + Stride - 1) / Stride;

  if ((ITEMS != 1 && ITEMS != BYTES) || FIRST + Parts >= 2 ** PartBits) begin : g_check
    $error("ITEMS must be 1 or BYTES, and a row must have fewer than 64 parts");
  end

  logic [RowBits-1:0] read_at;

  tde_tile_delay #(.WIDTH(RowBits), .CYCLES(DELAY)) u_row (.clk, .in_data(row), .out_data(read_at));

  for (genvar part = 0; part < Parts; part++) begin : g_part
    localparam int Bits = part == Parts - 1 ? BITS - part * Stride : Stride;
    logic [ITEMS*Bits-1:0] written, read;

    for (genvar i = 0; i < ITEMS; i++) begin : g_item
      assign written[i*Bits+:Bits] = fill_data[i*Byte+:Bits];
      assign numbers[i*BITS+part*Stride+:Bits] = read[i*Bits+:Bits];
    end
    tde_ram #(.WIDTH(ITEMS * Bits), .DEPTH(DEPTH)) u_rows (
        .clk(clk), .write(fills && fill_part == PartBits'(FIRST + part)), .write_at(fill_row),
        .in_data(written), .read(1'b1), .read_at(read_at), .out_data(read)
    );
  end
endmodule

`default_nettype wire
