// data = row `address` of FILE, which has one hexadecimal row a line. Latency 1; a single row is a
// constant.
//
// A LUT holds 64 bits, but Yosys takes up to four for them in a wide table. TDE_TABLES_AS_RAM makes
// such a table a LUT RAM that is never written, which it packs fully.
`default_nettype none

module tde_rom #(
    parameter     FILE     = "rom.mem",
    parameter int WIDTH    = 8,
    parameter int DEPTH    = 4,
    parameter bit IN_BLOCK = DEPTH > 256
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

  if (WIDTH < 1 || DEPTH < 1) begin : g_check
    $error("WIDTH and DEPTH must be at least 1");
  end

  if (DEPTH == 1) begin : g_constant
    logic [WIDTH-1:0] rows[0:DEPTH-1];
    wire unused_ports = &{clk, enable, address, IN_BLOCK};
    initial $readmemh(FILE, rows);
    assign data = rows[0];
  end else if (IN_BLOCK) begin : g_block
    (* rom_style = "block" *) logic [WIDTH-1:0] rows[0:DEPTH-1];
    initial $readmemh(FILE, rows);
    always_ff @(posedge clk) if (enable) data <= rows[address];
  end else if (AsRam) begin : g_ram
    (* ram_style = "distributed", no_rw_check *) logic [WIDTH-1:0] rows[0:DEPTH-1];
    // A plain 0 would be seen through before the memory is mapped.
    wire never = address[0] && address[1] && address[0] != address[1];
    initial $readmemh(FILE, rows);
    always_ff @(posedge clk) begin
      if (never) rows[address] <= {WIDTH{address[0]}};
      if (enable) data <= rows[address];
    end
  end else begin : g_luts
    localparam int LutInputs = 6;
    localparam int Banks = (DEPTH + 2 ** LutInputs - 1) / 2 ** LutInputs;
    localparam int AddressBits = $clog2(DEPTH), BankBits = $clog2(Banks > 1 ? Banks : 2);
    wire [WIDTH-1:0] banks[0:Banks-1];
    // The first attribute is for Yosys, and the second for Vivado.
    (* rom_block = "logic", rom_style = "distributed" *) logic [WIDTH-1:0] rows[0:DEPTH-1];
    initial $readmemh(FILE, rows);
    always_ff @(posedge clk) if (enable) data <= banks[BankBits'(address>>LutInputs)];

    // One LUT can hold a bit of 64 rows. Without these kept banks of 64, Yosys uses up to four times
    // as many LUTs.
    for (genvar bank = 0; bank < Banks; bank++) begin : g_bank
      (* keep *) wire [WIDTH-1:0] row = rows[AddressBits'({BankBits'(bank), LutInputs'(address)})];
      assign banks[bank] = row;
    end
  end
endmodule

`default_nettype wire
