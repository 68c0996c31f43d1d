// For packets of any length: each gives its first BEATS words, filled up with zeros, and one `bad`
// word that tells whether its length was wrong and whether it had an extreme code.
module prove_receive #(
    parameter int ITEMS          = 2,
    parameter int BITS           = 2,
    parameter int BEATS          = 3,
    parameter bit SIGNED         = 1,
    parameter bit FLAGS_EXTREMES = 1
) (
    input wire clk,
    input wire out_ready,
    input wire bad_ready
);
  localparam int SlotBits = BITS + 1, BeatBits = ITEMS * SlotBits, Width = ITEMS * BITS;
  localparam logic [BITS-1:0] Lowest = SIGNED << (BITS - 1), Highest = ~Lowest;

  wire rst_n, in_valid, in_ready, in_last, fresh, out_valid, bad_valid;
  wire [BeatBits-1:0] in_data;
  wire [Width-1:0] out_data, codes;
  wire [1:0] bad_data;
  wire [ITEMS-1:0] is_extreme;
  logic [$clog2(BEATS+1)-1:0] place;  // of the next beat in its packet; BEATS for all later ones
  logic had_extreme;

  for (genvar i = 0; i < ITEMS; i++) begin : g_item
    wire [BITS-1:0] code = in_data[i*SlotBits+:BITS];
    assign codes[i*BITS+:BITS] = code;
    assign is_extreme[i] = code == Lowest || code == Highest;
  end

  wire counts = fresh && place < BEATS;
  wire is_short = in_last && place < BEATS - 1;
  wire [$clog2(BEATS+1)-1:0] count = !counts ? 0 : in_last ? BEATS - place : 1;
  wire ends_frame = counts && (in_last || place == BEATS - 1);
  wire has_extreme = had_extreme || |is_extreme || (is_short && (Lowest == 0 || Highest == 0));
  wire [1:0] faults = {FLAGS_EXTREMES && has_extreme, is_short || !in_last};
  wire out_waits = out_valid && !out_ready, bad_waits = bad_valid && !bad_ready;

  always_ff @(posedge clk) begin
    if (!rst_n || (fresh && in_last)) {place, had_extreme} <= '0;
    else if (counts) {place, had_extreme} <= {place + 1'b1, has_extreme};
  end

  any_reset u_reset (.*);
  tde_receive #(
      .BEAT_BITS(BeatBits), .SLOT_BITS(SlotBits), .ITEMS(ITEMS), .BITS(BITS), .BEATS(BEATS),
      .SIGNED(SIGNED), .FLAGS_EXTREMES(FLAGS_EXTREMES)
  ) u_receive (.*);
  any_source #(.WIDTH(BeatBits + 1), .PATIENCE(BEATS - 1)) u_in (
      .*, .valid(in_valid), .ready(in_ready), .data({in_last, in_data}),
      .excused(out_waits || bad_waits)
  );
  checked_stream #(.WIDTH(Width), .PUTS(BEATS), .CAPACITY(2 * BEATS), .PATIENCE(1)) u_out (
      .*, .words((BEATS * Width)'(codes)), .valid(out_valid), .ready(out_ready), .data(out_data),
      .excused(bad_waits)
  );
  checked_stream #(.WIDTH(2), .CAPACITY(2), .PATIENCE(BEATS)) u_bad (
      .*, .count(ends_frame), .words(faults), .valid(bad_valid), .ready(bad_ready), .data(bad_data),
      .excused(out_waits)
  );

  always_comb begin
    if (rst_n) begin
      mends_a_short_packet: cover (BEATS == 1 || (counts && is_short));
      ends_a_long_packet: cover (in_valid && in_ready && in_last && place == BEATS);
    end
  end
endmodule
