// The line buffer: writes a stream into a ring, and reads it back window by window.
//
// Input order:  row, column, slice, word. A slice is one pass, or one channel group of a pass.
// Output order: row, column, slice, repeat, tile row, tile column, word.
// A tile is the TILE_ROWS x TILE_COLUMNS taps that leave in one word, each from its own copy of
// the ring. Taps outside the map read as the code PAD_LOWEST ? -2**(BITS-1) : 0.
//
// A word leaves 2 cycles after its last tap came in. Both sides move one word a cycle, and frames
// overlap. in_data is [ITEMS][BITS]; out_data is [TILE_ROWS][TILE_COLUMNS][ITEMS][BITS].
`default_nettype none

module tde_window #(
    parameter int ITEMS          = 2,
    parameter int BITS           = 8,
    parameter int ROWS           = 4,
    parameter int COLUMNS        = 5,
    parameter int SLICES         = 1,
    parameter int WORDS          = 1,
    parameter int OUT_ROWS       = 4,
    parameter int OUT_COLUMNS    = 5,
    parameter int REPEATS        = 1,
    parameter int KERNEL_ROWS    = 3,
    parameter int KERNEL_COLUMNS = 3,
    parameter int TILE_ROWS      = 1,
    parameter int TILE_COLUMNS   = 3,
    parameter int ROW_STRIDE     = 1,
    parameter int COLUMN_STRIDE  = 1,
    parameter int ROW_GAP        = 1,  // dilation
    parameter int COLUMN_GAP     = 1,
    parameter int PAD_TOP        = 1,
    parameter int PAD_LEFT       = 1,
    parameter bit PAD_LOWEST     = 0,
    parameter int RING_BITS      = 5   // the ring holds 2**RING_BITS words
) (
    input  wire                                          clk,
    input  wire                                          rst_n,
    input  wire                                          in_valid,
    output logic                                         in_ready,
    input  wire  [                       ITEMS*BITS-1:0] in_data,
    output logic                                         out_valid,
    input  wire                                          out_ready,
    output logic [TILE_ROWS*TILE_COLUMNS*ITEMS*BITS-1:0] out_data
);
  localparam int Width = ITEMS * BITS;
  localparam int Taps = TILE_ROWS * TILE_COLUMNS;
  localparam int PositionWords = SLICES * WORDS;
  localparam int RowWords = COLUMNS * PositionWords;
  localparam int FrameWords = ROWS * RowWords;
  localparam int RowReach = (OUT_ROWS - 1) * ROW_STRIDE + (KERNEL_ROWS - 1) * ROW_GAP + 1;
  localparam int ColumnReach =
      (OUT_COLUMNS - 1) * COLUMN_STRIDE + (KERNEL_COLUMNS - 1) * COLUMN_GAP + 1;
  localparam bit Padded = PAD_TOP > 0 || PAD_LEFT > 0 || RowReach > ROWS || ColumnReach > COLUMNS;
  localparam logic [BITS-1:0] Padding = BITS'(PAD_LOWEST) << (BITS - 1);

  // Addresses count words since the reset and wrap. They are compared by the sign of a difference.
  localparam int AddressBits = $clog2(2 * FrameWords + 2 ** RING_BITS + RowReach + ColumnReach) + 1;

  // The output order as nested loops, innermost first. The loop around them all is the frame.
  localparam int Word = 0, TileColumn = 1, TileRow = 2, Repeat = 3, Slice = 4, Column = 5, Row = 6;
  localparam int Loops = 7;
  // What the loops move: the address and the coordinates of a tile's first tap.
  localparam int Address = 0, X = 1, Y = 2;

  function automatic int count_of(input int loop);
    case (loop)
      Word:       count_of = WORDS;
      TileColumn: count_of = KERNEL_COLUMNS / TILE_COLUMNS;
      TileRow:    count_of = KERNEL_ROWS / TILE_ROWS;
      Repeat:     count_of = REPEATS;
      Slice:      count_of = SLICES;
      Column:     count_of = OUT_COLUMNS;
      default:    count_of = OUT_ROWS;
    endcase
  endfunction

  function automatic int offset_of(input int cursor, input int x, input int y, input int words);
    offset_of = cursor == X ? x : cursor == Y ? y : y * RowWords + x * PositionWords + words;
  endfunction

  function automatic int stride_of(input int cursor, input int loop);
    case (loop)
      Word:       stride_of = offset_of(cursor, 0, 0, 1);
      TileColumn: stride_of = offset_of(cursor, TILE_COLUMNS * COLUMN_GAP, 0, 0);
      TileRow:    stride_of = offset_of(cursor, 0, TILE_ROWS * ROW_GAP, 0);
      Repeat:     stride_of = 0;
      Slice:      stride_of = offset_of(cursor, 0, 0, WORDS);
      Column:     stride_of = offset_of(cursor, COLUMN_STRIDE, 0, 0);
      Row:        stride_of = offset_of(cursor, 0, ROW_STRIDE, 0);
      default:    stride_of = offset_of(cursor, 0, 0, FrameWords);
    endcase
  endfunction

  // A cursor's move when `loop` steps and all loops inside it start again.
  function automatic int jump_of(input int cursor, input int loop);
    int inner;
    jump_of = stride_of(cursor, loop);
    for (inner = 0; inner < loop; inner++) begin
      jump_of = jump_of - (count_of(inner) - 1) * stride_of(cursor, inner);
    end
  endfunction

  logic [Loops-1:0] last;
  logic [AddressBits-1:0] written, frame_start, oldest;
  logic starts_window, starts_frame, planned;
  logic [Taps-1:0] in_map, arrived;

  // The loops run one word ahead of the reads: `plan` works out a word, and `fetch` reads it.
  wire fetch = planned && &arrived && (!out_valid || out_ready);
  wire plan = !planned || fetch;
  wire store = in_valid && in_ready;

  for (genvar loop = 0; loop < Loops; loop++) begin : g_loop
    localparam logic [Loops-1:0] Inner = Loops'(2 ** loop - 1);
    tde_last #(.COUNT(count_of(loop))) u_count (
        .clk(clk), .rst_n(rst_n), .step(plan && (last & Inner) == Inner), .last(last[loop])
    );
  end

  for (genvar cursor = Address; cursor <= Y; cursor++) begin : g_cursor
    logic [AddressBits-1:0] at;
    for (genvar loop = Loops; loop >= 0; loop--) begin : g_jump
      localparam int Jump = jump_of(cursor, loop);
      logic [AddressBits-1:0] jump;
      if (loop == Loops) begin : g_frame
        assign jump = AddressBits'(Jump);
      end else begin : g_inner
        assign jump = last[loop] ? g_jump[loop+1].jump : AddressBits'(Jump);
      end
    end
    always_ff @(posedge clk) begin
      if (!rst_n) at <= AddressBits'(offset_of(cursor, -PAD_LEFT, -PAD_TOP, 0));
      else if (plan) at <= at + g_jump[0].jump;
    end
  end

  for (genvar tap = 0; tap < Taps; tap++) begin : g_tap
    localparam int Right = tap % TILE_COLUMNS * COLUMN_GAP;
    localparam int Down = tap / TILE_COLUMNS * ROW_GAP;

    // A word is never read in the cycle that writes it, except as padding that is then dropped.
    (* no_rw_check *) logic [Width-1:0] ring[0:2**RING_BITS-1];
    logic [Width-1:0] fetched;
    logic [AddressBits-1:0] address;
    logic planned_in_map, fetched_in_map;

    // A negative coordinate compares as a large one.
    wire [AddressBits-1:0] x = g_cursor[X].at + AddressBits'(Right);
    wire [AddressBits-1:0] y = g_cursor[Y].at + AddressBits'(Down);
    assign in_map[tap]  = !Padded || (x < AddressBits'(COLUMNS) && y < AddressBits'(ROWS));
    assign arrived[tap] = $signed(address - written) < 0;

    always_ff @(posedge clk) begin
      if (store) ring[written[RING_BITS-1:0]] <= in_data;
      if (plan) begin
        // Padding waits for its frame's first word, so that an idle kernel is an empty one.
        address <= !in_map[tap] ? frame_start :
            g_cursor[Address].at + AddressBits'(offset_of(Address, Right, Down, 0));
        planned_in_map <= in_map[tap];
      end
      if (fetch) begin
        fetched        <= ring[address[RING_BITS-1:0]];
        fetched_in_map <= planned_in_map;
      end
    end

    assign out_data[tap*Width+:Width] = !Padded || fetched_in_map ? fetched : {ITEMS{Padding}};
  end

  assign in_ready = $signed(written - oldest - AddressBits'(2 ** RING_BITS)) < 0;

  always_ff @(posedge clk) begin
    if (!rst_n) begin
      written       <= '0;
      frame_start   <= '0;
      oldest        <= '0;
      starts_window <= 1'b1;
      starts_frame  <= 1'b1;
      planned       <= 1'b0;
      out_valid     <= 1'b0;
    end else begin
      planned   <= 1'b1;
      out_valid <= fetch || (out_valid && !out_ready);
      if (store) written <= written + 1'b1;
      if (plan) begin
        starts_window <= &last[Slice:0];
        starts_frame  <= &last;
        if (&last) frame_start <= frame_start + AddressBits'(FrameWords);
        // No later window reads before this one's corner.
        if (starts_window && in_map[0]) oldest <= g_cursor[Address].at;
        else if (starts_frame) oldest <= frame_start;
      end
    end
  end
endmodule

`default_nettype wire
