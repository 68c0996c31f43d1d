// Each write and each read becomes one cycle of `write` or `read` with its address, and gets one
// response, after its handshakes. Writes cannot starve reads, nor reads writes.
module prove_axi_lite #(
    parameter int ADDRESS_BITS = 2
) (
    input wire        clk,
    input wire        BREADY,
    input wire        RREADY,
    input wire        busy,
    input wire [31:0] read_data
);
  localparam int Patience = 5;

  wire rst_n, AWVALID, AWREADY, WVALID, WREADY, BVALID, ARVALID, ARREADY, RVALID, write, read;
  wire aw_fresh, w_fresh, ar_fresh;
  wire [ADDRESS_BITS-1:0] AWADDR, ARADDR, address;
  wire [31:0] RDATA;
  logic wrote, was_read, was_busy;
  logic [2:0] calm;  // cycles since `busy`, up to Patience

  always_ff @(posedge clk) begin
    {wrote, was_read, was_busy} <= rst_n ? {write, read, busy} : '0;
    calm <= busy || !rst_n ? '0 : calm + (calm < Patience);
  end

  // A wait counts once `busy` has left time for a whole transfer.
  wire is_disturbed = calm < Patience;
  wire write_waits = is_disturbed || !AWVALID || !WVALID || (BVALID && !BREADY);
  wire read_waits = is_disturbed || (RVALID && !RREADY);

  any_reset u_reset (.*);
  tde_axi_lite #(.ADDRESS_BITS(ADDRESS_BITS)) u_slave (.*);
  any_source #(.WIDTH(ADDRESS_BITS), .PATIENCE(Patience)) u_aw (
      .*, .valid(AWVALID), .ready(AWREADY), .data(AWADDR), .fresh(aw_fresh), .excused(write_waits)
  );
  any_source #(.PATIENCE(Patience)) u_w (
      .*, .valid(WVALID), .ready(WREADY), .data(), .fresh(w_fresh), .excused(write_waits)
  );
  any_source #(.WIDTH(ADDRESS_BITS), .PATIENCE(Patience)) u_ar (
      .*, .valid(ARVALID), .ready(ARREADY), .data(ARADDR), .fresh(ar_fresh), .excused(read_waits)
  );
  checked_stream #(.CAPACITY(1), .PATIENCE(0)) u_b (
      .*, .count(wrote), .words(1'b1), .valid(BVALID), .ready(BREADY), .data(1'b1), .excused(1'b0)
  );
  checked_stream #(.WIDTH(32), .CAPACITY(1), .PATIENCE(1)) u_r (
      .*, .count(was_read), .words(read_data), .valid(RVALID), .ready(RREADY), .data(RDATA),
      .excused(1'b0)
  );

  always_comb begin
    if (rst_n) begin
      // The registers behind the slave take WDATA from the bus, in the cycle of `write`.
      writes_at_both_handshakes: assert ({2{write}} == {AWVALID && AWREADY, WVALID && WREADY});
      reads_at_the_handshake: assert (read == (ARVALID && ARREADY));
      gives_the_address: assert ((!write || address == AWADDR) && (!read || address == ARADDR));
      starts_one_transfer: assert (!(write && read));
      starts_none_while_busy: assert (!was_busy || !(write || read));
      takes_data_before_its_address: cover (aw_fresh && WVALID && !w_fresh);
      has_both_responses: cover (BVALID && RVALID);
    end
  end
endmodule
