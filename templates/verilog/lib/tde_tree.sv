// The sum, largest or least value over a word's WAYS, by $clog2(WAYS) levels of two inputs each.
//
// CYCLES registers cut the levels into equal runs. No register follows the last run, which may be
// shorter or empty. Sums wrap at OUT_BITS. Latency CYCLES, interval 1.
// in_data is [WAYS][ITEMS][IN_BITS]; out_data is [ITEMS][OUT_BITS].
`default_nettype none

module tde_tree #(
    parameter     OPERATION = "sum",  // "sum", "max" or "min"
    parameter int WAYS      = 5,
    parameter int ITEMS     = 2,
    parameter bit SIGNED    = 1,
    parameter int IN_BITS   = 8,
    parameter int OUT_BITS  = 11,
    parameter int CYCLES    = 1
) (
    input  wire                           clk,
    input  wire                           enable,
    input  wire  [WAYS*ITEMS*IN_BITS-1:0] in_data,
    output logic [    ITEMS*OUT_BITS-1:0] out_data
);
  localparam int Levels = $clog2(WAYS);
  localparam int Run = (Levels + CYCLES) / (CYCLES + 1);
  localparam bit Adds = OPERATION == "sum";
  localparam bit Least = OPERATION == "min";

  if (WAYS < 1 || ITEMS < 1 || IN_BITS < 1) begin : g_check
    $error("WAYS, ITEMS and IN_BITS must be at least 1");
  end else if (!Adds && !Least && OPERATION != "max") begin : g_check
    $error("OPERATION must be sum, max or min");
  end else if (OUT_BITS < IN_BITS) begin : g_check
    $error("OUT_BITS must be at least IN_BITS, to hold any one input");
  end else if (CYCLES < 0 || CYCLES > Levels) begin : g_check
    $error("CYCLES must be from 0 to $clog2(WAYS), as only a level can have a register");
  end

  function automatic int ways_at(input int level);
    ways_at = (WAYS + 2 ** level - 1) / 2 ** level;
  endfunction

  function automatic int bits_at(input int level);
    bits_at = !Adds ? IN_BITS : IN_BITS + level < OUT_BITS ? IN_BITS + level : OUT_BITS;
  endfunction

  function automatic int cycles_to(input int level);
    cycles_to = level == Levels || level / Run > CYCLES ? CYCLES : level / Run;
  endfunction

  wire unused_without_registers = &{clk, enable};

  for (genvar item = 0; item < ITEMS; item++) begin : g_item
    for (genvar level = 0; level <= Levels; level++) begin : g_level
      localparam int Bits = bits_at(level);
      for (genvar way = 0; way < ways_at(level); way++) begin : g_way
        logic [Bits-1:0] value;
        // verilator lint_off UNUSEDSIGNAL
        // The added sign bit is spare where the next level is no wider.
        wire signed [Bits:0] extended = {SIGNED && value[Bits-1], value};
        // verilator lint_on UNUSEDSIGNAL
        if (level == 0) begin : g_leaf
          assign value = in_data[(way*ITEMS+item)*IN_BITS+:IN_BITS];
        end else begin : g_node
          localparam bit IsSingle = 2 * way + 1 == ways_at(level - 1);
          logic [Bits-1:0] result;
          if (IsSingle) begin : g_single
            assign result = Bits'(g_level[level-1].g_way[2*way].extended);
          end else begin : g_pair
            wire signed [Bits:0] a = (Bits + 1)'(g_level[level-1].g_way[2*way].extended);
            wire signed [Bits:0] b = (Bits + 1)'(g_level[level-1].g_way[2*way+1].extended);
            // The sign of a difference is quicker than a signed `<`, which taps the carry chain twice.
            wire is_less = 1'((a - b) >> Bits);
            assign result = Bits'(Adds ? a + b : is_less == Least ? a : b);
          end
          tde_delay #(
              .WIDTH(Bits), .CYCLES(cycles_to(level) - cycles_to(level - 1)), .KEPT(IsSingle)
          ) u_value (
              .clk(clk), .enable(enable), .in_data(result), .out_data(value)
          );
        end
      end
    end

    assign out_data[item*OUT_BITS+:OUT_BITS] = OUT_BITS'(g_level[Levels].g_way[0].extended);
  end
endmodule

`default_nettype wire
