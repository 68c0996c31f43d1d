// A buffer in block RAM or in UltraRAM. Addresses wrap around at DEPTH. Latency 1 + 2 * DEEP: the
// added registers are for the ways to the blocks and back, and for their slow outputs.
`default_nettype none

module tde_tile_buffer #(
    parameter int WIDTH    = 64,
    parameter int DEPTH    = 512,
    parameter bit IN_ULTRA = 0,
    parameter int DEEP     = 1,

    localparam int Bits = 16
) (
    input  wire              clk,
    input  wire              write,
    input  wire  [ Bits-1:0] write_at,
    input  wire  [WIDTH-1:0] in_data,
    input  wire  [ Bits-1:0] read_at,
    output logic [WIDTH-1:0] out_data
);
  localparam int Used = $clog2(DEPTH);

  if (DEPTH != 2 ** Used || Used >= Bits) begin : g_check
    $error("DEPTH must be a power of two, and at most 32768");
  end

  logic writes;
  logic [Used-1:0] written_row, read_row;
  logic [WIDTH-1:0] written, read;
  wire unused_high_bits = &{write_at[Bits-1:Used], read_at[Bits-1:Used]};

  tde_tile_delay #(.WIDTH(1 + 2 * Used), .CYCLES(DEEP)) u_rows (
      .clk, .in_data({write, write_at[Used-1:0], read_at[Used-1:0]}),
      .out_data({writes, written_row, read_row})
  );
  tde_delay #(.WIDTH(WIDTH), .CYCLES(DEEP)) u_written (
      .clk, .enable(1'b1), .in_data, .out_data(written)
  );
  tde_tile_delay #(.WIDTH(WIDTH), .CYCLES(DEEP)) u_read (.clk, .in_data(read), .out_data);

  if (IN_ULTRA) begin : g_memory
    (* ram_style = "ultra", no_rw_check *) logic [WIDTH-1:0] words[0:DEPTH-1];
    always_ff @(posedge clk) begin
      if (writes) words[written_row] <= written;
      read <= words[read_row];
    end
  end else begin : g_memory
    tde_ram #(.WIDTH(WIDTH), .DEPTH(DEPTH), .IN_BLOCK(1)) u_words (
        .clk(clk), .write(writes), .write_at(written_row), .in_data(written),
        .read(1'b1), .read_at(read_row), .out_data(read)
    );
  end
endmodule

`default_nettype wire
