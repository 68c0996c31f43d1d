// A queue of DEPTH words, plus its output register. Latency 2, interval 1 from a DEPTH of 2.
// in_ready does not depend on out_ready.
//
// With SLACK, every valid word is stored, and in_ready says that SLACK more will fit.
// With FALLS_THROUGH it is in LUTs and has no output register; while it is empty, the latency is 0.
// DISTANT adds a second output register and a cycle, as a block RAM's own is slow.
`default_nettype none

module tde_fifo #(
    parameter int WIDTH         = 8,
    parameter int DEPTH         = 4,
    parameter int SLACK         = 0,
    parameter bit FALLS_THROUGH = 0,
    parameter bit DISTANT       = 0,
    parameter bit IN_BLOCK      = DEPTH > 256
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
  localparam int Bits = $clog2(DEPTH + 1);
  localparam int Full = DEPTH - SLACK;

  if (SLACK < 0 || Full < 2) begin : g_check
    $error("DEPTH must be at least 2 more than SLACK, to take a word in every cycle");
  end

  logic [$clog2(DEPTH)-1:0] write_at, read_at;
  logic [Bits-1:0] count;
  logic holds_words, pop;

  wire push = in_valid && (SLACK > 0 || in_ready);

  tde_counter #(.COUNT(DEPTH)) u_write_at (.clk(clk), .rst_n(rst_n), .step(push), .index(write_at));
  tde_counter #(.COUNT(DEPTH)) u_read_at (.clk(clk), .rst_n(rst_n), .step(pop), .index(read_at));

  if (FALLS_THROUGH) begin : g_output
    (* ram_style = "distributed" *) logic [WIDTH-1:0] words[0:DEPTH-1];
    wire unused_parameters = &{IN_BLOCK, DISTANT};
    assign pop       = out_valid && out_ready;
    assign out_valid = holds_words || in_valid;
    assign out_data  = holds_words ? words[read_at] : in_data;
    always_ff @(posedge clk) if (push) words[write_at] <= in_data;
  end else begin : g_output
    logic [WIDTH-1:0] word;
    logic valid, ready;
    assign pop = holds_words && (!valid || ready);
    always_ff @(posedge clk) valid <= rst_n && (pop || (valid && !ready));
    tde_ram #(.WIDTH(WIDTH), .DEPTH(DEPTH), .IN_BLOCK(IN_BLOCK)) u_words (
        .clk(clk), .write(push), .write_at(write_at), .in_data(in_data),
        .read(pop), .read_at(read_at), .out_data(word)
    );
    if (DISTANT) begin : g_distant
      tde_slice #(.WIDTH(WIDTH), .BACKWARD(0), .FORWARD(1)) u_slice (
          .clk(clk), .rst_n(rst_n), .in_valid(valid), .in_ready(ready), .in_data(word),
          .out_valid(out_valid), .out_ready(out_ready), .out_data(out_data)
      );
    end else begin : g_near
      assign out_valid = valid;
      assign out_data  = word;
      assign ready     = out_ready;
    end
  end

  always_ff @(posedge clk) begin
    if (!rst_n) begin
      count       <= '0;
      in_ready    <= 1'b1;
      holds_words <= 1'b0;
    end else if (push != pop) begin
      count       <= count + (push ? Bits'(1) : '1);
      in_ready    <= pop ? SLACK == 0 || in_ready || count == Bits'(Full) :
                           in_ready && count != Bits'(Full - 1);
      holds_words <= push || count != Bits'(1);
    end
  end
endmodule

`default_nettype wire
