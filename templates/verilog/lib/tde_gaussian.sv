// value = a standard normal number with 4 fractional bits, which `word` alone decides.
//
// Eight rounds of Speck32, with each round's number as its key, make uniform bits. The top one is
// the sign. The zeros that lead the next 15 give the octave of the tail probability, and the lowest
// 4 the place in that octave. Both address QUANTILES, which has 256 magnitudes. Latency 7.
`default_nettype none

module tde_gaussian #(
    parameter QUANTILES = "quantiles.mem"
) (
    input  wire                clk,
    input  wire                enable,
    input  wire         [31:0] word,
    output logic signed [ 7:0] value
);
  localparam int Rounds = 8;

  logic [3:0] octave;
  logic [7:0] address;
  logic [6:0] magnitude;
  logic negative;

  for (genvar n = 0; n <= Rounds; n++) begin : g_round
    logic [15:0] high, low;
    if (n == 0) begin : g_start
      assign {high, low} = word;
    end else begin : g_mix
      wire [15:0] a = g_round[n-1].high, b = g_round[n-1].low;
      wire [15:0] sum = ({a[6:0], a[15:7]} + b) ^ 16'(n - 1);
      tde_delay #(.WIDTH(32), .CYCLES(1 - n % 2)) u_held (
          .clk(clk), .enable(enable), .in_data({sum, {b[13:0], b[15:14]} ^ sum}),
          .out_data({high, low})
      );
    end
  end
  wire unused_bits = &g_round[Rounds].low[15:4];

  always_comb begin
    octave = 4'd15;
    for (int place = 0; place < 15; place++) if (g_round[Rounds].high[place]) octave = 4'(14 - place);
  end

  tde_rom #(.FILE(QUANTILES), .WIDTH(7), .DEPTH(256)) u_quantiles (
      .clk(clk), .enable(enable), .address(address), .data(magnitude)
  );
  tde_delay #(.WIDTH(1), .CYCLES(2)) u_sign (
      .clk(clk), .enable(enable), .in_data(g_round[Rounds].high[15]), .out_data(negative)
  );

  always_ff @(posedge clk) begin
    if (enable) begin
      address <= {octave, g_round[Rounds].low[3:0]};
      value   <= negative ? -{1'b0, magnitude} : {1'b0, magnitude};
    end
  end
endmodule

`default_nettype wire
