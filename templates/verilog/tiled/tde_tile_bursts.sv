// An AXI4 address channel. It cuts `runs` runs of `run` words, `stride` words apart, into bursts.
//
// in_data is {stride, runs, run, address}, all in words of BYTES bytes from `base`. It is taken
// with its last burst. No burst crosses a multiple of 16 words, so none crosses 4 KB, and all suit
// AXI3. One that would end beyond `size` bytes is never issued, and raises `outside` until a reset.
//
// A burst of `length` + 1 words takes three cycles: one to measure it, one to check it, which lasts
// until it is `allowed`, and one in which it `issues`. The memory's latency allows fewer than that.
`default_nettype none

module tde_tile_bursts #(
    parameter int BYTES = 8,

    localparam int FieldBits   = 32,
    localparam int AddressBits = 64,
    localparam int LengthBits  = 4
) (
    input  wire                    clk,
    input  wire                    rst_n,
    input  wire  [AddressBits-1:0] base,
    input  wire  [  FieldBits-1:0] size,
    input  wire                    in_valid,
    output logic                   in_ready,
    input  wire  [4*FieldBits-1:0] in_data,
    input  wire                    allowed,
    output logic                   issues,
    output logic                   first,
    output logic [ LengthBits-1:0] length,
    output logic                   outside,
    output logic                   AVALID,
    input  wire                    AREADY,
    output logic [AddressBits-1:0] AADDR,
    output logic [ LengthBits-1:0] ALEN
);
  localparam int Shift = $clog2(BYTES);

  if (BYTES != 2 ** Shift || BYTES > 256) begin : g_check
    $error("BYTES must be a power of two, and at most 256 for 16 words to stay within 4 KB");
  end

  logic [FieldBits-1:0] address, run, runs, stride;
  logic [FieldBits-1:0] at, next_run_at, words_left, runs_left;  // "left" is after the next one
  logic [FieldBits-1:0] low_address;
  logic [LengthBits-1:0] last_place;
  logic idle, measures, checks, advances, is_blank, ends_run, is_last_run, is_beyond, carries;

  assign {stride, runs, run, address} = in_data;

  wire [LengthBits-1:0] place = at[LengthBits-1:0], to_boundary = ~place;
  wire is_short =
      words_left[FieldBits-1:LengthBits] == '0 && words_left[LengthBits-1:0] <= to_boundary;
  wire [FieldBits-1:0] last_word = {at[FieldBits-1:LengthBits], last_place};
  wire passes = checks && allowed && !AVALID && !outside;

  assign issues = advances && !is_beyond;

  always_ff @(posedge clk) begin
    is_blank    <= runs == '0;
    ends_run    <= is_short;
    is_last_run <= runs_left == '0;
    length      <= is_short ? words_left[LengthBits-1:0] : to_boundary;
    last_place  <= is_short ? place + words_left[LengthBits-1:0] : '1;
    is_beyond   <= last_word >= size >> Shift;
    {carries, low_address} <= {1'b0, base[FieldBits-1:0]} + {1'b0, at << Shift};

    if (idle) begin
      at          <= address;
      next_run_at <= address + stride;
      words_left  <= run - 1'b1;
      runs_left   <= runs - 1'b1;
      first       <= 1'b1;
    end else if (advances) begin
      AADDR <= {base[AddressBits-1:FieldBits] + FieldBits'(carries), low_address};
      ALEN  <= length;
      first <= 1'b0;
      at    <= ends_run ? next_run_at : (at | FieldBits'(2 ** LengthBits - 1)) + 1'b1;
      words_left <=
          ends_run ? run - 1'b1 : words_left + {{(FieldBits - LengthBits) {1'b1}}, place};
      if (ends_run) {next_run_at, runs_left} <= {next_run_at + stride, runs_left - 1'b1};
    end

    if (!rst_n) begin
      {measures, checks, advances, in_ready, outside, AVALID} <= '0;
      idle <= 1'b1;
    end else begin
      idle     <= in_ready || (idle && !in_valid);
      measures <= (idle && in_valid) || (advances && !in_ready);
      checks   <= (measures && !is_blank) || (checks && !passes);
      advances <= passes;
      in_ready <= (measures && is_blank) || (passes && ends_run && is_last_run);
      outside  <= outside || (advances && is_beyond);
      AVALID   <= issues || (AVALID && !AREADY);
    end
  end
endmodule

`default_nettype wire
