// data[bank] = row `address` of each bank of 256 rows of FILE, with no register.
//
// Four LUTs and their own multiplexers hold a bit of such a bank. Yosys finds that only where it maps
// the table alone. Within a design it looks for logic that the bits share, and takes up to five times
// as many LUTs.
`default_nettype none

`ifdef YOSYS
(* keep_hierarchy *)
`endif
module tde_rom_banks #(
    parameter     FILE  = "rom.mem",
    parameter int WIDTH = 8,
    parameter int DEPTH = 300,

    localparam int RowBits = DEPTH > 256 ? 8 : $clog2(DEPTH),
    localparam int Banks   = (DEPTH + 2 ** RowBits - 1) / 2 ** RowBits
) (
    input  wire  [    RowBits-1:0] address,
    output logic [Banks*WIDTH-1:0] data
);
  if (WIDTH < 1 || DEPTH < 2) begin : g_check
    $error("WIDTH must be at least 1, and DEPTH at least 2");
  end

  localparam int AddressBits = $clog2(DEPTH);

  // The first attribute is for Yosys, and the second for Vivado.
  (* rom_block = "logic", rom_style = "distributed" *) logic [WIDTH-1:0] rows[0:DEPTH-1];
  initial $readmemh(FILE, rows);

  for (genvar bank = 0; bank < Banks; bank++) begin : g_bank
    assign data[bank*WIDTH+:WIDTH] = rows[AddressBits'(bank<<RowBits)|AddressBits'(address)];
  end
endmodule

`default_nettype wire
