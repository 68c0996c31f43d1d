// A queue of DEPTH words, rounded up to a power of two, plus its output register.
// Latency 2, interval 1. in_ready does not depend on out_ready.
`default_nettype none

module tde_fifo #(
    parameter int WIDTH = 8,
    parameter int DEPTH = 4
) (
    input  wire              clk,
    input  wire              rst_n,
    input  wire              in_valid,
    output logic             in_ready,
    input  wire  [WIDTH-1:0] in_data,
    output logic             out_valid,
    input  wire              out_ready,
    output logic [WIDTH-1:0] out_data
);
  localparam int Bits = $clog2(DEPTH > 1 ? DEPTH : 2);

  // A word is never read in the cycle that writes it.
  (* no_rw_check *) logic [WIDTH-1:0] words[0:2**Bits-1];
  logic [Bits:0] written, read;

  wire push = in_valid && in_ready;
  wire pop = written != read && (!out_valid || out_ready);

  assign in_ready = written != {~read[Bits], read[Bits-1:0]};

  always_ff @(posedge clk) begin
    if (push) words[written[Bits-1:0]] <= in_data;
    if (pop) out_data <= words[read[Bits-1:0]];
  end

  always_ff @(posedge clk) begin
    if (!rst_n) begin
      written   <= '0;
      read      <= '0;
      out_valid <= 1'b0;
    end else begin
      if (push) written <= written + 1'b1;
      if (pop) read <= read + 1'b1;
      out_valid <= pop || (out_valid && !out_ready);
    end
  end
endmodule

`default_nettype wire
