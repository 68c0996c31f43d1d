// Follows the program's loads, in order. Each copies words from memory to one of the `fills`
// targets.
//
// A load is eight fields of 32 bits: address, run, runs, stride, target, row, parts, after. It
// waits until `after` steps have retired. Its words become rows of `parts` words, from `row` on.
// Two targets are queues: the loads themselves, of which `starts` fetches the first PAGE_LOADS, and
// the steps. A step thus arrives after all that it needs. The program leaves room in every target,
// so the read channel never waits. At most eight bursts are outstanding.
`default_nettype none

module tde_tile_loader #(
    parameter int BYTES      = 8,
    parameter int PAGE_LOADS = 16,
    parameter int FIRST_PAGE = 8,   // its address, in words

    localparam int WordBits    = 8 * BYTES,
    localparam int FieldBits   = 32,
    localparam int AddressBits = 64,
    localparam int LengthBits  = 4,
    localparam int RowBits     = 16,
    localparam int PartBits    = 6,
    localparam int Buffers     = 5,
    localparam int StepBits    = 768
) (
    input  wire                    clk,
    input  wire                    rst_n,
    input  wire  [AddressBits-1:0] base,
    input  wire  [  FieldBits-1:0] size,
    input  wire                    starts,
    input  wire  [  FieldBits-1:0] retired,
    input  wire                    failed,
    output logic                   fails,
    output logic [    Buffers-1:0] fills,       // {knots, skips, tables, weights, inputs}
    output logic [    RowBits-1:0] fill_row,
    output logic [   PartBits-1:0] fill_part,
    output logic [   WordBits-1:0] fill_data,
    output logic                   step_valid,
    output logic [   StepBits-1:0] step,
    output logic                   ARVALID,
    input  wire                    ARREADY,
    output logic [AddressBits-1:0] ARADDR,
    output logic [ LengthBits-1:0] ARLEN,
    input  wire                    RVALID,
    output logic                   RREADY,
    input  wire  [   WordBits-1:0] RDATA,
    input  wire                    RLAST,
    input  wire                    RERROR
);
  localparam int LoadBits = 8 * FieldBits, LoadWords = LoadBits / WordBits, TargetBits = 3;
  localparam int ToLoads = Buffers, ToSteps = Buffers + 1, Outstanding = 8;
  localparam logic [LoadBits-1:0] FirstLoad = {
    FieldBits'(0), FieldBits'(LoadWords), FieldBits'(0), FieldBits'(ToLoads),
    FieldBits'(0), FieldBits'(1), FieldBits'(PAGE_LOADS * LoadWords), FieldBits'(FIRST_PAGE)
  };

  if (LoadBits % WordBits != 0 || PAGE_LOADS < 2) begin : g_check
    $error("A load must be whole words of BYTES, and PAGE_LOADS at least 2");
  end

  logic load_arrives, load_valid, load_ready, due, issues, first, outside;
  logic has_room, has_tag, tag_first, fresh, received, is_last, is_error, ended_row;
  logic [WordBits-1:0] word;
  logic unused_queue_ready;
  logic [LoadBits-1:0] load;
  logic [4*FieldBits-1:0] runs;
  // verilator lint_off UNUSEDSIGNAL
  // Every field has 32 bits, which these three do not need.
  logic [FieldBits-1:0] target, row, parts;
  // verilator lint_on UNUSEDSIGNAL
  logic [FieldBits-1:0] after;
  logic [LengthBits-1:0] unused_length;
  logic [TargetBits-1:0] tag_target;
  logic [RowBits-1:0] tag_row;
  logic [PartBits-1:0] tag_parts, parts_left;

  assign {after, parts, row, target, runs} = load;
  assign fill_data = step[StepBits-1-:WordBits];
  assign RREADY = 1'b1;

  // A page's first load fetches the next page, so two may wait here.
  tde_fifo #(.WIDTH(LoadBits), .DEPTH(2 * PAGE_LOADS), .IN_BLOCK(0)) u_loads (
      .clk(clk), .rst_n(rst_n), .in_valid(starts || load_arrives), .in_ready(unused_queue_ready),
      .in_data(starts ? FirstLoad : step[StepBits-1-:LoadBits]),
      .out_valid(load_valid), .out_ready(load_ready), .out_data(load)
  );
  tde_tile_bursts #(.BYTES(BYTES)) u_bursts (
      .clk(clk), .rst_n(rst_n), .base(base), .size(size),
      .in_valid(load_valid), .in_ready(load_ready), .in_data(runs),
      .allowed(due && has_room && !failed), .issues(issues), .first(first), .length(unused_length),
      .outside(outside), .AVALID(ARVALID), .AREADY(ARREADY), .AADDR(ARADDR), .ALEN(ARLEN)
  );
  tde_fifo #(.WIDTH(1 + TargetBits + RowBits + PartBits), .DEPTH(Outstanding - 1)) u_tags (
      .clk(clk), .rst_n(rst_n), .in_valid(issues), .in_ready(has_room),
      .in_data({first, target[TargetBits-1:0], row[RowBits-1:0], parts[PartBits-1:0]}),
      .out_valid(has_tag), .out_ready(received && is_last),
      .out_data({tag_first, tag_target, tag_row, tag_parts})
  );

  wire arrives = received && has_tag;
  wire is_good = rst_n && arrives && !is_error && !fails && !failed;
  wire restarts = fresh && tag_first;
  wire starts_row = restarts || ended_row;
  wire ends_row = starts_row ? tag_parts == PartBits'(1) : parts_left == PartBits'(1);

  always_ff @(posedge clk) begin
    {received, is_last, is_error, word} <= {rst_n && RVALID, RLAST, RERROR, RDATA};
    due <= retired >= after;  // tde_tile_bursts takes longer to read a new load
    if (received) begin
      step       <= {word, step[StepBits-1:WordBits]};
      fill_row   <= restarts ? tag_row : fill_row + RowBits'(ended_row);
      fill_part  <= starts_row ? '0 : fill_part + 1'b1;
      parts_left <= (starts_row ? tag_parts : parts_left) - 1'b1;
      ended_row  <= ends_row;
    end
    fresh        <= !rst_n || (arrives ? is_last : fresh);
    fills        <= is_good ? Buffers'(1) << tag_target : '0;
    load_arrives <= is_good && ends_row && tag_target == TargetBits'(ToLoads);
    step_valid   <= is_good && ends_row && tag_target == TargetBits'(ToSteps);
    fails        <= rst_n && (outside || (arrives && is_error));
  end
endmodule

`default_nettype wire
