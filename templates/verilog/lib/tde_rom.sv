// data = row `address` of FILE, which has one hexadecimal row a line. Latency 1; a single row is a
// constant. PADDED rounds a block RAM's rows up to a power of two. Its blocks can then each hold a few
// bits of all rows, and no multiplexer follows their slow outputs.
//
// TDE_TABLES_AS_RAM makes a wide table a LUT RAM that is never written, which Yosys packs fully, with
// two bits of up to 32 rows in a LUT.
`default_nettype none

module tde_rom #(
    parameter     FILE     = "rom.mem",
    parameter int WIDTH    = 8,
    parameter int DEPTH    = 4,
    parameter bit IN_BLOCK = DEPTH > 256,
    parameter bit PADDED   = 0
) (
    input  wire                                      clk,
    input  wire                                      enable,
    input  wire  [$clog2(DEPTH > 1 ? DEPTH : 2)-1:0] address,
    output logic [                        WIDTH-1:0] data
);
`ifdef TDE_TABLES_AS_RAM
  localparam bit AsRam = WIDTH >= 32 && DEPTH > 16 && DEPTH <= 256;  // Yosys 0.69 fails on deeper ones
`else
  localparam bit AsRam = 0;
`endif
`ifdef YOSYS
  // In a deep ROM, but not in a RAM, Yosys takes a multiplexer again to fill the parity bits.
  localparam bit AsBlockRam = PADDED && DEPTH > 2048;
`else
  localparam bit AsBlockRam = 0;
`endif

  if (WIDTH < 1 || DEPTH < 1) begin : g_check
    $error("WIDTH and DEPTH must be at least 1");
  end

  // A write enable of plain 0 would be seen through before the memory is mapped.
  wire never = &address && !address[0];
  wire unused_in_a_rom = never;

  if (DEPTH == 1) begin : g_constant
    logic [WIDTH-1:0] rows[0:DEPTH-1];
    wire unused_ports = &{clk, enable, address, IN_BLOCK, PADDED};
    initial $readmemh(FILE, rows);
    assign data = rows[0];
  end else if (IN_BLOCK) begin : g_block
    localparam int Rows = PADDED ? 2 ** $clog2(DEPTH) : DEPTH;
    (* rom_style = "block", no_rw_check *) logic [WIDTH-1:0] rows[0:Rows-1];
    initial $readmemh(FILE, rows, 0, DEPTH - 1);
    if (AsBlockRam) begin : g_written
      always_ff @(posedge clk) if (never) rows[address] <= {WIDTH{address[0]}};
    end
    always_ff @(posedge clk) if (enable) data <= rows[address];
  end else if (AsRam) begin : g_ram
    (* ram_style = "distributed", no_rw_check *) logic [WIDTH-1:0] rows[0:DEPTH-1];
    initial $readmemh(FILE, rows);
    always_ff @(posedge clk) begin
      if (never) rows[address] <= {WIDTH{address[0]}};
      if (enable) data <= rows[address];
    end
  end else if (DEPTH > 64 || (DEPTH > 32 && WIDTH >= 32)) begin : g_banks
    localparam int RowBits = DEPTH > 256 ? 8 : $clog2(DEPTH);  // as in tde_rom_banks
    localparam int Banks = (DEPTH + 2 ** RowBits - 1) / 2 ** RowBits;
    localparam int BankBits = $clog2(Banks > 1 ? Banks : 2);
    wire [Banks*WIDTH-1:0] joined;
    wire [WIDTH-1:0] banks[0:Banks-1];
    tde_rom_banks #(.FILE(FILE), .WIDTH(WIDTH), .DEPTH(DEPTH)) u_banks (
        .address(RowBits'(address)), .data(joined)
    );
    for (genvar bank = 0; bank < Banks; bank++) begin : g_bank
      assign banks[bank] = joined[bank*WIDTH+:WIDTH];
    end
    always_ff @(posedge clk) if (enable) data <= banks[BankBits'(address>>RowBits)];
  end else begin : g_luts
    // The first attribute is for Yosys, and the second for Vivado.
    (* rom_block = "logic", rom_style = "distributed" *) logic [WIDTH-1:0] rows[0:DEPTH-1];
    initial $readmemh(FILE, rows);
    always_ff @(posedge clk) if (enable) data <= rows[address];
  end
endmodule

`default_nettype wire
