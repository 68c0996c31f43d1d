// A ULX3S: the crystal, the button, a serial adapter, and with SDRAM defined the memory chip.
`timescale 1ns / 1ps

module board;
  import "DPI-C" function int from_host();  // a byte, or -1
  import "DPI-C" function void to_host(input int value);
  import "DPI-C" function bit button_pressed();

  logic clk25 = 0, rst = 0, serial_rx = 1;
  wire serial_tx;
  realtime bit_time;

  initial forever #20 clk25 = !clk25;

  initial begin : sending
    int baud, value;
    if (!$value$plusargs("baud=%d", baud)) $fatal(1, "Give +baud=N");
    bit_time = 1e9 / baud;
    #10000;
    forever begin
      value = from_host();
      if (button_pressed()) begin  // asked second, so a press before this byte is never seen after it
        rst = 1;
        #1000 rst = 0;
        #10000;
      end
      for (int i = 0; i < 10; i++) begin
        serial_rx = value < 0 || i == 9 || (i > 0 && value[i-1]);
        #(bit_time);
      end
    end
  end

  initial begin : receiving
    logic [7:0] value;
    #10000;
    forever begin
      @(negedge serial_tx) #(bit_time / 2);
      for (int i = 0; i < 8; i++) #(bit_time) value[i] = serial_tx;
      #(bit_time) if (!serial_tx) $fatal(1, "A byte has no stop bit");
      to_host(int'(value));
    end
  end

`ifdef SDRAM
  wire sdram_clock, sdram_cke, sdram_cs_n, sdram_ras_n, sdram_cas_n, sdram_we_n, is_read;
  wire [12:0] sdram_a;
  wire [1:0] sdram_ba, sdram_dm;
  wire [15:0] sdram_dq, read_data;

  assign sdram_dq = is_read ? read_data : 'z;

  sdram_model chip (
      .sys_clk(sdram_clock), .cs_n(sdram_cs_n), .ras_n(sdram_ras_n), .cas_n(sdram_cas_n),
      .we_n(sdram_we_n), .address(sdram_a), .bank(sdram_ba), .wrdata(sdram_dq),
      .wrdata_mask(sdram_dm), .rddata(read_data), .rddata_valid(is_read)
  );

  // LiteDRAM's model works without a start-up or a refresh, and a real chip does not.
  localparam logic [2:0] LoadMode = 0, Refresh = 1, Precharge = 2, Activate = 3, Nothing = 7;
  localparam logic [12:0] LatencyTwoBurstOne = 'h20;
  wire [2:0] command = sdram_cs_n ? Nothing : {sdram_ras_n, sdram_cas_n, sdram_we_n};
  logic is_precharged = 0, has_mode = 0;
  int refreshes = 0;
  realtime refreshed;

  always @(posedge sdram_clock) begin
    if (command != Nothing && (!sdram_cke || $realtime < 100_000)) $fatal(1, "A command is early");
    if (command == Precharge && sdram_a[10]) is_precharged <= 1;
    if (command == Refresh && is_precharged) refreshes <= refreshes + 1;
    if (command == Refresh) refreshed <= $realtime;
    if (command == LoadMode) has_mode <= refreshes >= 2 && {sdram_ba, sdram_a} == 15'(LatencyTwoBurstOne);
    if (command == Activate && !has_mode) $fatal(1, "The SDRAM was not started up");
    if (command == Activate && $realtime - refreshed > 10_000) $fatal(1, "A refresh is late");
  end
`endif

  wire wifi_gpio0;
  tinyde_system system (.*);
endmodule
