// The array's two streams. It takes one frame at a time, and `starts` the program for each.
//
// Each of a frame's IN_WORDS words of ITEMS codes becomes a memory word for each byte of a code,
// the highest first. Words for the head come in the same way, and leave as single codes: CHANNELS
// for each position and member, and OUT_CODES in all. Once the memory has `failed`, frames are
// dropped and their codes are 0, so that each still gets its result.
`default_nettype none

module tde_tile_frames #(
    parameter int BYTES     = 8,
    parameter int ITEMS     = 3,
    parameter int IN_BITS   = 12,
    parameter bit IN_SIGNED = 1,
    parameter int IN_WORDS  = 4,
    parameter int OUT_BITS  = 16,
    parameter int CHANNELS  = 10,
    parameter int OUT_CODES = 20,

    localparam int Byte = 8
) (
    input  wire                      clk,
    input  wire                      rst_n,
    input  wire                      enabled,
    input  wire                      failed,
    output logic                     starts,
    input  wire                      in_valid,
    output logic                     in_ready,
    input  wire  [ITEMS*IN_BITS-1:0] in_data,
    input  wire                      has_room,
    output logic                     word_valid,
    output logic [   BYTES*Byte-1:0] word,
    input  wire                      head_valid,
    output logic                     head_ready,
    input  wire  [   BYTES*Byte-1:0] head_word,
    output logic                     out_valid,
    input  wire                      out_ready,
    output logic [     OUT_BITS-1:0] out_data
);
  localparam int InBytes = (IN_BITS + Byte - 1) / Byte, OutBytes = (OUT_BITS + Byte - 1) / Byte;
  localparam int LaneBits = $clog2(BYTES), DigitBits = $clog2(InBytes + 1);

  if (ITEMS > BYTES || OUT_CODES % CHANNELS != 0) begin : g_check
    $error("ITEMS must not exceed BYTES, and OUT_CODES must be a multiple of CHANNELS");
  end

  logic running, has_frame, last_word, last_out_byte, last_channel, last_code, has_codes;
  logic [DigitBits-1:0] digit;
  logic [LaneBits-1:0] lane;
  logic [BYTES*OUT_BITS-1:0] codes;

  wire listens = running && !has_frame && (has_room || failed);
  wire takes = listens && in_valid;
  wire ends_word = in_valid && in_ready;
  wire gathers = head_valid && head_ready;
  wire sends = has_frame && (has_codes || failed) && (!out_valid || out_ready);
  wire ends_codes = last_channel || lane == '1;
  wire begins = enabled && in_valid && !running;

  assign in_ready = listens && digit == '0;
  assign head_ready = !has_codes;

  tde_last #(.COUNT(IN_WORDS)) u_word (.clk, .rst_n, .step(ends_word), .last(last_word));
  tde_last #(.COUNT(OutBytes)) u_byte (.clk, .rst_n, .step(gathers), .last(last_out_byte));
  tde_last #(.COUNT(CHANNELS)) u_channel (.clk, .rst_n, .step(sends), .last(last_channel));
  tde_last #(.COUNT(OUT_CODES)) u_code (.clk(clk), .rst_n(rst_n), .step(sends), .last(last_code));

  for (genvar i = 0; i < BYTES; i++) begin : g_item
    if (i < ITEMS) begin : g_used
      wire signed [IN_BITS:0] code =
          {IN_SIGNED && in_data[(i+1)*IN_BITS-1], in_data[i*IN_BITS+:IN_BITS]};
      always_ff @(posedge clk) word[i*Byte+:Byte] <=
          Byte'((InBytes * Byte + 1)'(code) >> digit * Byte);
    end else begin : g_spare
      always_ff @(posedge clk) word[i*Byte+:Byte] <= '0;
    end
    always_ff @(posedge clk) begin
      if (gathers) codes[i*OUT_BITS+:OUT_BITS] <=
          OUT_BITS'({codes[i*OUT_BITS+:OUT_BITS], head_word[i*Byte+:Byte]});
    end
  end

  always_ff @(posedge clk) begin
    if (sends) out_data <= failed ? '0 : codes[lane*OUT_BITS+:OUT_BITS];
    if (!rst_n || ends_word) digit <= DigitBits'(InBytes - 1);
    else if (takes) digit <= digit - 1'b1;

    if (!rst_n) begin
      {starts, running, has_frame, has_codes, word_valid, out_valid, lane} <= '0;
    end else begin
      starts     <= begins && !failed;
      running    <= begins || (running && !(sends && last_code));
      has_frame  <= (ends_word && last_word) || (has_frame && !(sends && last_code));
      has_codes  <= (gathers && last_out_byte) || (has_codes && !(sends && ends_codes));
      word_valid <= takes && !failed;
      out_valid  <= sends || (out_valid && !out_ready);
      if (sends) lane <= ends_codes ? '0 : lane + 1'b1;
    end
  end
endmodule

`default_nettype wire
