// The registers of a reloadable design, and a gate that frames of WORDS words pass through.
//
// The host writes an image to a staging memory, and then a new number to `commit`. The gate then
// closes between two frames, waits for a `done` for each frame that it let in, sends the image over
// the load bus of tde_loaded_table, and sets `applied` to that number. So no frame meets two sets
// of tables. A write to the image withdraws a commit that is still waiting, and the bus waits
// while an image is sent. A reset sends IMAGE, which has two pieces a row. Latency 0, interval 1.
`default_nettype none

module tde_control #(
    parameter     IMAGE           = "image.mem",
    parameter int WIDTH           = 8,
    parameter int WORDS           = 3,
    parameter int DESIGN_ID       = 1,
    parameter int PIECES          = 6,  // even, and at least 4
    parameter int COUNTERS        = 2,
    parameter int COUNTERS_OFFSET = 'h80,
    parameter int TABLES_OFFSET   = 'h90,
    parameter int ADDRESS_BITS    = 8
) (
    input  wire                     clk,
    input  wire                     rst_n,
    input  wire                     in_valid,
    output logic                    in_ready,
    input  wire  [       WIDTH-1:0] in_data,
    output logic                    out_valid,
    input  wire                     out_ready,
    output logic [       WIDTH-1:0] out_data,
    input  wire                     done,
    input  wire  [ COUNTERS*32-1:0] saturations,
    output logic [            40:0] load,
    input  wire                     s_axi_control_AWVALID,
    output logic                    s_axi_control_AWREADY,
    input  wire  [ADDRESS_BITS-1:0] s_axi_control_AWADDR,
    input  wire                     s_axi_control_WVALID,
    output logic                    s_axi_control_WREADY,
    input  wire  [            31:0] s_axi_control_WDATA,
    input  wire  [             3:0] s_axi_control_WSTRB,
    output logic                    s_axi_control_BVALID,
    input  wire                     s_axi_control_BREADY,
    output logic [             1:0] s_axi_control_BRESP,
    input  wire                     s_axi_control_ARVALID,
    output logic                    s_axi_control_ARREADY,
    input  wire  [ADDRESS_BITS-1:0] s_axi_control_ARADDR,
    output logic                    s_axi_control_RVALID,
    input  wire                     s_axi_control_RREADY,
    output logic [            31:0] s_axi_control_RDATA,
    output logic [             1:0] s_axi_control_RRESP
);
  localparam int DesignIdAt = 'h20, CommitAt = 'h30, AppliedAt = 'h40;
  localparam int Rows = PIECES / 2, RowBits = $clog2(Rows);

  logic write, read, reads_image, last_word, between, offered, pending, sending, from_host, last_piece;
  logic [ADDRESS_BITS-1:0] address;
  logic [31:0] commit, applied, register, staged, initial_row;
  logic [15:0] in_flight;
  logic [RowBits:0] piece, fetched;
  logic [2:0] sent;  // the pieces on their way into a table

  wire [31:0] at = 32'(address) & ~32'h3;
  wire in_image = at >= TABLES_OFFSET && at < TABLES_OFFSET + 4 * Rows;
  wire [RowBits-1:0] host_row = RowBits'(at >> 2);
  // A word that was offered must stay so: one reader of a fork may have taken it already.
  wire closed = between && !offered && (pending || sending || |sent);
  wire moves = out_valid && out_ready;
  wire starts = pending && closed && in_flight == '0 && !sending && !write && !read;

  assign out_valid = in_valid && !closed;
  assign in_ready = out_ready && !closed;
  assign out_data = in_data;
  assign {s_axi_control_BRESP, s_axi_control_RRESP} = '0;

  tde_axi_lite #(.ADDRESS_BITS(ADDRESS_BITS)) u_bus (
      .clk(clk), .rst_n(rst_n), .busy(starts || (sending && from_host)), .write(write), .read(read),
      .address(address), .read_data(reads_image ? staged : register),
      .AWVALID(s_axi_control_AWVALID), .AWREADY(s_axi_control_AWREADY),
      .AWADDR(s_axi_control_AWADDR), .WVALID(s_axi_control_WVALID), .WREADY(s_axi_control_WREADY),
      .BVALID(s_axi_control_BVALID), .BREADY(s_axi_control_BREADY),
      .ARVALID(s_axi_control_ARVALID), .ARREADY(s_axi_control_ARREADY),
      .ARADDR(s_axi_control_ARADDR), .RVALID(s_axi_control_RVALID), .RREADY(s_axi_control_RREADY),
      .RDATA(s_axi_control_RDATA)
  );
  tde_last #(.COUNT(WORDS)) u_word (.clk(clk), .rst_n(rst_n), .step(moves), .last(last_word));
  tde_last #(.COUNT(PIECES)) u_last (.clk(clk), .rst_n(rst_n), .step(sending), .last(last_piece));
  tde_counter #(.COUNT(PIECES)) u_piece (.clk(clk), .rst_n(rst_n), .step(sending), .index(piece));
  tde_rom #(.FILE(IMAGE), .WIDTH(32), .DEPTH(Rows)) u_image (
      .clk(clk), .enable(1'b1), .address(piece[RowBits:1]), .data(initial_row)
  );

  logic [31:0] staging[0:Rows-1];
  always_ff @(posedge clk) begin
    for (int i = 0; i < 4; i++) begin
      if (write && in_image && s_axi_control_WSTRB[i]) begin
        staging[host_row][i*8+:8] <= s_axi_control_WDATA[i*8+:8];
      end
    end
    staged <= staging[read ? host_row : piece[RowBits:1]];
  end

  wire [31:0] row = from_host ? staged : initial_row;
  assign load[40] = sent[1];

  always_ff @(posedge clk) begin
    offered     <= rst_n && out_valid && !out_ready;
    fetched     <= piece;
    load[39:0]  <= {24'(fetched), fetched[0] ? row[31:16] : row[15:0]};
    reads_image <= in_image;
    register    <= at == DesignIdAt ? DESIGN_ID : at == CommitAt ? commit : at == AppliedAt ? applied : '0;
    for (int i = 0; i < COUNTERS; i++) begin
      if (at == COUNTERS_OFFSET + 4 * i) register <= saturations[i*32+:32];
    end

    if (!rst_n) begin
      {commit, applied, in_flight, pending, from_host, sent} <= '0;
      {between, sending} <= '1;
    end else begin
      if (moves) between <= last_word;
      in_flight <= in_flight + 16'(moves && between) - 16'(done);
      sent      <= {sent[1:0], sending};
      sending   <= sending ? !last_piece : starts && sent == '0;
      if (starts && sent == '0) {applied, pending, from_host} <= {commit, 2'b01};
      if (write && in_image) pending <= 1'b0;
      if (write && at == CommitAt) begin
        commit  <= s_axi_control_WDATA;
        pending <= s_axi_control_WDATA != applied;
      end
    end
  end
endmodule

`default_nettype wire
