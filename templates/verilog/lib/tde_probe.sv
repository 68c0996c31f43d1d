// For simulation only: with +tde_trace=FOLDER, writes a stream's codes to FOLDER/NAME.txt.
`default_nettype none

module tde_probe #(
    parameter string NAME   = "stream",
    parameter int    ITEMS  = 2,
    parameter int    BITS   = 8,
    parameter bit    SIGNED = 1
) (
    input wire                  clk,
    input wire                  moves,
    input wire [ITEMS*BITS-1:0] data
);
  string folder;
  int file;

  initial file = $value$plusargs("tde_trace=%s", folder) ? $fopen({folder, "/", NAME, ".txt"}) : 0;

  always @(posedge clk) begin
    if (file != 0 && moves) begin
      for (int i = 0; i < ITEMS; i++) begin
        $fdisplay(file, "%0d", $signed({SIGNED && data[(i+1)*BITS-1], data[i*BITS+:BITS]}));
      end
    end
  end

  final if (file != 0) $fclose(file);
endmodule

`default_nettype wire
