// The line buffer: writes a stream into a ring, and reads it back window by window.
//
// Input order:  row, column, slice, word. A slice is one pass, or one channel group of a pass.
// Output order: row, column, slice, repeat, tile row, tile column, word.
// A tile is the TILE_ROWS x TILE_COLUMNS taps that leave in one word, each from its own copy of
// the ring. Taps outside the map read as the code PAD_LOWEST ? -2**(BITS-1) : 0.
//
// A word leaves 4 cycles after its last tap came in. Both sides move one word a cycle, and frames
// overlap. in_data is [ITEMS][BITS]; out_data is [TILE_ROWS][TILE_COLUMNS][ITEMS][BITS].
//
// With SLACK, every valid word is stored, and in_ready says that SLACK more will fit.
// With a GROUP, the reads pass a tde_valve whose `room` is out_ready, and every valid word leaves.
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
    parameter int RING_WORDS     = 24,
    parameter int SLACK          = 0,
    parameter int GROUP          = 0,
    parameter int PERIOD         = 0,
    parameter bit IN_BLOCK       = 0   // the ring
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

  if (ITEMS < 1 || BITS < 1 || ROWS < 1 || COLUMNS < 1 || TILE_ROWS < 1 ||
      TILE_COLUMNS < 1) begin : g_check
    $error("ITEMS, BITS, ROWS, COLUMNS, TILE_ROWS and TILE_COLUMNS must be at least 1");
  end else if (ROW_STRIDE < 1 || COLUMN_STRIDE < 1 || ROW_GAP < 1 || COLUMN_GAP < 1) begin : g_check
    $error("ROW_STRIDE, COLUMN_STRIDE, ROW_GAP and COLUMN_GAP must be at least 1");
  end else if (KERNEL_ROWS % TILE_ROWS != 0 || KERNEL_COLUMNS % TILE_COLUMNS != 0) begin : g_check
    $error("The tile's rows and columns must divide the kernel's, as each word is a whole tile");
  end

  // Addresses count words since the reset and wrap. They are compared by the sign of a difference.
  // A slot is an address modulo RING_WORDS.
  localparam int AddressBits = $clog2(2 * FrameWords + RING_WORDS) + 1;
  localparam int SlotBits = $clog2(RING_WORDS);
  localparam int PlaceBits = $clog2(ROWS + COLUMNS + PAD_TOP + PAD_LEFT + RowReach + ColumnReach);

  // The output order as nested loops, innermost first. The loop around them all is the frame.
  localparam int Word = 0, TileColumn = 1, TileRow = 2, Repeat = 3, Slice = 4, Column = 5, Row = 6;
  localparam int Loops = 7;
  // The four cursors that the loops advance: the address, slot and coordinates of a tile's first tap.
  localparam int Address = 0, Slot = 1, X = 2, Y = 3;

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

  function automatic logic [SlotBits-1:0] slot_of(input int address);
    slot_of = SlotBits'((address % RING_WORDS + RING_WORDS) % RING_WORDS);
  endfunction

  function automatic logic [SlotBits-1:0] ahead(input logic [SlotBits-1:0] slot, words);
    logic [SlotBits:0] wrapped;
    wrapped = {1'b0, slot} - ((SlotBits + 1)'(RING_WORDS) - {1'b0, words});
    ahead   = RING_WORDS == 2 ** SlotBits || wrapped[SlotBits] ? slot + words : SlotBits'(wrapped);
  endfunction

  // The address pipeline runs ahead of the input, in four stages. The loops select an output word;
  // `placed` tests which of its taps are inside the map; `planned` computes their ring slots; and
  // `waiting` holds the word until its last tap has been written.
  logic [Loops-1:0] last;
  logic [AddressBits-1:0] written, oldest, frame_start, placed_at, placed_frame;
  logic [AddressBits-1:0] planned_newest, planned_oldest, waiting_newest;
  logic [SlotBits-1:0] write_at, placed_slot;
  logic [Taps-1:0] placed_in_map;
  logic starts_window, starts_frame, placed_starts_window, placed_starts_frame;
  logic planned_frees, arrived, waiting, fetch, advance;

  wire step = !waiting || fetch;
  wire store = in_valid && (SLACK > 0 || in_ready);

  tde_fetch #(.GROUP(GROUP), .PERIOD(PERIOD)) u_fetch (
      .clk(clk), .rst_n(rst_n), .wanted(waiting && arrived), .out_valid(out_valid),
      .out_ready(out_ready), .fetch(fetch), .advance(advance)
  );

  for (genvar loop = 0; loop < Loops; loop++) begin : g_loop
    localparam logic [Loops-1:0] Inner = Loops'(2 ** loop - 1);
    tde_last #(.COUNT(count_of(loop))) u_count (
        .clk(clk), .rst_n(rst_n), .step(step && (last & Inner) == Inner), .last(last[loop])
    );
  end

  for (genvar cursor = Address; cursor <= Y; cursor++) begin : g_cursor
    localparam int Bits = cursor == Address ? AddressBits : cursor == Slot ? SlotBits : PlaceBits;
    localparam int Start = offset_of(cursor, -PAD_LEFT, -PAD_TOP, 0);
    logic [Bits-1:0] at;
    for (genvar loop = Loops; loop >= 0; loop--) begin : g_jump
      localparam int Words = jump_of(cursor, loop);
      localparam logic [Bits-1:0] Jump = cursor == Slot ? Bits'(slot_of(Words)) : Bits'(Words);
      logic [Bits-1:0] jump;
      if (loop == Loops) begin : g_frame
        assign jump = Jump;
      end else begin : g_inner
        assign jump = last[loop] ? g_jump[loop+1].jump : Jump;
      end
    end
    if (cursor == Slot) begin : g_wrapping
      always_ff @(posedge clk) begin
        if (!rst_n) at <= slot_of(Start);
        else if (step) at <= ahead(at, g_jump[0].jump);
      end
    end else begin : g_plain
      always_ff @(posedge clk) begin
        if (!rst_n) at <= Bits'(Start);
        else if (step) at <= at + g_jump[0].jump;
      end
    end
  end

  for (genvar tap = 0; tap < Taps; tap++) begin : g_tap
    localparam int Right = tap % TILE_COLUMNS * COLUMN_GAP;
    localparam int Down = tap / TILE_COLUMNS * ROW_GAP;
    localparam int Offset = offset_of(Address, Right, Down, 0);

    logic [SlotBits-1:0] planned_slot, waiting_slot;
    logic [Width-1:0] fetched, sent;
    logic in_map, planned_in_map, waiting_in_map, fetched_in_map;
    logic [AddressBits-1:0] newest;  // the offset of the last tap so far that is in the map

    // A negative coordinate compares as a large one.
    wire [PlaceBits-1:0] x = g_cursor[X].at + PlaceBits'(Right);
    wire [PlaceBits-1:0] y = g_cursor[Y].at + PlaceBits'(Down);

    assign placed_in_map[tap] = !Padded || in_map;
    if (tap == 0) begin : g_first
      assign newest = '0;
    end else begin : g_next
      assign newest = placed_in_map[tap] ? AddressBits'(Offset) : g_tap[tap-1].newest;
    end

    tde_ram #(.WIDTH(Width), .DEPTH(RING_WORDS), .IN_BLOCK(IN_BLOCK)) u_ring (
        .clk(clk), .write(store), .write_at(write_at), .in_data(in_data),
        .read(advance), .read_at(waiting_slot), .out_data(fetched)
    );

    always_ff @(posedge clk) begin
      if (step) begin
        in_map         <= x < PlaceBits'(COLUMNS) && y < PlaceBits'(ROWS);
        planned_slot   <= Offset == 0 ? placed_slot : ahead(placed_slot, slot_of(Offset));
        planned_in_map <= placed_in_map[tap];
        waiting_slot   <= planned_slot;
        waiting_in_map <= planned_in_map;
      end
      if (advance) begin
        fetched_in_map <= waiting_in_map;
        sent           <= !Padded || fetched_in_map ? fetched : {ITEMS{Padding}};
      end
    end

    assign out_data[tap*Width+:Width] = sent;
  end

  tde_counter #(.COUNT(RING_WORDS)) u_write_at (
      .clk(clk), .rst_n(rst_n), .step(store), .index(write_at)
  );
  // Its enable keeps synthesis from sharing this among all line buffers of a chip.
  tde_valid_delay #(.CYCLES(3)) u_waiting (
      .clk(clk), .rst_n(rst_n), .enable(!waiting), .in_valid(1'b1), .out_valid(waiting)
  );
  tde_valid_delay #(.CYCLES(2)) u_valid (
      .clk(clk), .rst_n(rst_n), .enable(advance), .in_valid(fetch), .out_valid(out_valid)
  );

  wire planned_has_arrived = $signed(planned_newest - written) < 0;
  wire waiting_has_arrived = $signed(waiting_newest - written) < 0;
  // No later window reads below this one's top left tap, so the words before that can be freed.
  wire at_corner = placed_starts_window && placed_in_map[0];

  always_ff @(posedge clk) begin
    arrived <= step ? planned_has_arrived : waiting_has_arrived;
    if (step) begin
      placed_at      <= g_cursor[Address].at;
      placed_slot    <= g_cursor[Slot].at;
      placed_frame   <= frame_start;
      // A word that is all padding waits for its frame's first input, so that nothing leaves early.
      planned_newest <= |placed_in_map ? placed_at + g_tap[Taps-1].newest : placed_frame;
      planned_oldest <= at_corner || !Padded ? placed_at : placed_frame;
      waiting_newest <= planned_newest;
    end
    if (!rst_n) begin
      {written, oldest, frame_start} <= '0;
      {starts_window, starts_frame, in_ready} <= '1;
      {placed_starts_window, placed_starts_frame, planned_frees} <= '0;
    end else begin
      // in_ready is a register and so a cycle late; it falls while one slot is still free.
      in_ready <= $signed(written - oldest - AddressBits'(RING_WORDS - SLACK - 1)) < 0;
      if (store) written <= written + 1'b1;
      if (step) begin
        starts_window        <= &last[Slice:0];
        starts_frame         <= &last;
        placed_starts_window <= starts_window;
        placed_starts_frame  <= starts_frame;
        planned_frees        <= at_corner || placed_starts_frame;
        if (&last) frame_start <= frame_start + AddressBits'(FrameWords);
        if (planned_frees) oldest <= planned_oldest;
      end
    end
  end
endmodule

`default_nettype wire
