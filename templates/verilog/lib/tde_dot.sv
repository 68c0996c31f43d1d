// out[lane][o] = the sum over STEPS words, and over i, of weight[o][i] * in[lane][i]. Exact.
//
// One row of weights is read for each word and serves all lanes. The rows run by fold, then step,
// and each is [OUTPUTS][TAPS][ITEMS][WEIGHT_BITS]. With PAIR_LANES two members share a multiplier
// and a weight; with PAIR_OUTPUTS two channels share a multiplier and an input; with both, four
// products do. IN_LUTS uses no DSP, and no pairs. IN_BLOCK keeps the weights in block RAM. DISTANT
// adds a register between the weights and the multipliers, for a fast clock. PADDED is tde_rom's.
// BIPOLAR weights are -1 or 1, and the rows hold only their sign bits.
//
// With a CHAIN, up to so many DSPs add their products themselves, in fields of FIELD_BITS: see
// tde_multiply_chain, which also takes WIDE_BITS. Trees of adders in LUTs sum the chains, or without
// a CHAIN all products. A product in LUTs takes LUT_CYCLES, and one in a DSP is delayed to no fewer,
// so that moving it to LUTs never lengthens the latency.
//
// Latency 2 + Travel + ProductCycles + Links - 1 + $clog2(Chains). One input word a cycle.
// in_data is [TAPS][LANES][ITEMS][IN_BITS]; out_data is [LANES][OUTPUTS][OUT_BITS].
`default_nettype none

module tde_dot #(
    parameter     WEIGHTS      = "weights.mem",
    parameter int LANES        = 2,
    parameter int TAPS         = 1,
    parameter int ITEMS        = 3,
    parameter int OUTPUTS      = 2,
    parameter int STEPS        = 2,
    parameter int FOLDS        = 2,
    parameter int IN_BITS      = 8,
    parameter bit IN_SIGNED    = 0,
    parameter int WEIGHT_BITS  = 8,
    parameter int PRODUCT_BITS = 16,
    parameter int OUT_BITS     = 19,
    parameter bit PAIR_LANES   = 1,
    parameter bit PAIR_OUTPUTS = 0,
    parameter bit IN_LUTS      = 0,
    parameter bit IN_BLOCK     = 0,
    parameter bit DISTANT      = 0,
    parameter bit PADDED       = 0,
    parameter bit BIPOLAR      = 0,
    parameter int CHAIN        = 0,
    parameter int FIELD_BITS   = 18,
    parameter int WIDE_BITS    = 27,
    parameter int LUT_CYCLES   = 2
) (
    input  wire                                 clk,
    input  wire                                 rst_n,
    input  wire                                 in_valid,
    output logic                                in_ready,
    input  wire  [TAPS*LANES*ITEMS*IN_BITS-1:0] in_data,
    output logic                                out_valid,
    input  wire                                 out_ready,
    output logic [  LANES*OUTPUTS*OUT_BITS-1:0] out_data
);
  localparam int Inputs = TAPS * ITEMS;
  localparam int Sums = LANES * OUTPUTS;
  localparam int Links = CHAIN > 0 ? CHAIN : 1;
  localparam int Chains = (Inputs + Links - 1) / Links;
  localparam int FieldBits = CHAIN > 0 ? FIELD_BITS : PRODUCT_BITS;
  localparam int TermBits = FieldBits < OUT_BITS ? FieldBits : OUT_BITS;
  localparam int OperandBits = IN_SIGNED ? IN_BITS : IN_BITS + 1;
  localparam bit Paired = PAIR_LANES || PAIR_OUTPUTS;
  localparam bit PreAdds = PAIR_OUTPUTS || (PAIR_LANES && IN_SIGNED);
  localparam bit Narrow = IN_LUTS && (IN_BITS <= 2 || WEIGHT_BITS <= 2);
  localparam int ProductCycles =
      CHAIN > 0 ? (PreAdds ? 4 : 3) : Paired ? 3 : IN_LUTS && !Narrow ? LUT_CYCLES : 2;
  localparam int Travel =
      (DISTANT ? 1 : 0) + (LUT_CYCLES > ProductCycles ? LUT_CYCLES - ProductCycles : 0);
  localparam int LaneStep = PAIR_LANES ? 2 : 1;
  localparam int OutputStep = PAIR_OUTPUTS ? 2 : 1;
  localparam int StoredBits = BIPOLAR ? 1 : WEIGHT_BITS;

  if (LANES < 1 || TAPS < 1 || ITEMS < 1 || OUTPUTS < 1 || IN_BITS < 1 || WEIGHT_BITS < 1) begin : g_check
    $error("LANES, TAPS, ITEMS, OUTPUTS, IN_BITS and WEIGHT_BITS must be at least 1");
  end else if (LANES % LaneStep != 0 || OUTPUTS % OutputStep != 0) begin : g_check
    $error("PAIR_LANES needs an even LANES, and PAIR_OUTPUTS an even OUTPUTS");
  end else if (IN_LUTS && (Paired || CHAIN > 0)) begin : g_check
    $error("IN_LUTS excludes PAIR_LANES, PAIR_OUTPUTS and a CHAIN, which all need DSPs");
  end else if (BIPOLAR && WEIGHT_BITS != 2) begin : g_check
    $error("BIPOLAR needs a WEIGHT_BITS of 2, which holds -1 and 1");
  end

  logic [TAPS*LANES*ITEMS*IN_BITS-1:0] inputs;
  logic [OUTPUTS*Inputs*StoredBits-1:0] row, weights;
  logic [Chains*Sums*TermBits-1:0] terms;
  logic terms_valid;

  assign in_ready = !out_valid || out_ready;

  tde_delay #(.WIDTH(TAPS * LANES * ITEMS * IN_BITS), .CYCLES(1 + Travel), .KEPT(DISTANT)) u_inputs (
      .clk(clk), .enable(in_ready), .in_data(in_data), .out_data(inputs)
  );
  tde_table #(
      .FILE(WEIGHTS), .WIDTH(OUTPUTS * Inputs * StoredBits), .DEPTH(FOLDS * STEPS),
      .IN_BLOCK(IN_BLOCK), .PADDED(PADDED)
  ) u_weights (
      .clk(clk), .rst_n(rst_n), .enable(in_ready), .valid(in_valid), .data(row)
  );
  tde_delay #(.WIDTH(OUTPUTS * Inputs * StoredBits), .CYCLES(Travel), .KEPT(DISTANT)) u_row (
      .clk(clk), .enable(in_ready), .in_data(row), .out_data(weights)
  );

  // Input i is in chain i % Chains. All chains end together, so a shorter one starts later.
  for (genvar i = 0; i < Inputs; i++) begin : g_input
    localparam int Skew = Links - 1 - (Inputs - 1 - i) / Chains;
    logic [LANES*IN_BITS-1:0] early_codes, codes;
    logic [OUTPUTS*StoredBits-1:0] early_stored, stored;
    logic [OUTPUTS*WEIGHT_BITS-1:0] column;

    for (genvar lane = 0; lane < LANES; lane++) begin : g_lane
      localparam int At = (i / ITEMS * LANES + lane) * ITEMS + i % ITEMS;
      assign early_codes[lane*IN_BITS+:IN_BITS] = inputs[At*IN_BITS+:IN_BITS];
    end
    for (genvar o = 0; o < OUTPUTS; o++) begin : g_output
      wire [StoredBits-1:0] weight = stored[o*StoredBits+:StoredBits];
      assign early_stored[o*StoredBits+:StoredBits] = weights[(o*Inputs+i)*StoredBits+:StoredBits];
      assign column[o*WEIGHT_BITS+:WEIGHT_BITS] =
          BIPOLAR ? WEIGHT_BITS'({weight[0], 1'b1}) : WEIGHT_BITS'(weight);
    end

    tde_delay #(.WIDTH(LANES * IN_BITS + OUTPUTS * StoredBits), .CYCLES(Skew), .KEPT(1)) u_skew (
        .clk(clk), .enable(in_ready), .in_data({early_codes, early_stored}), .out_data({codes, stored})
    );
  end

  for (genvar chain = 0; chain < Chains; chain++) begin : g_chain
    localparam int Length = (Inputs - 1 - chain) / Chains + 1;
    for (genvar lane = 0; lane < LANES; lane += LaneStep) begin : g_lane
      for (genvar o = 0; o < OUTPUTS; o += OutputStep) begin : g_output
        localparam int XBits = LaneStep * IN_BITS, WBits = OutputStep * WEIGHT_BITS;
        logic [Length*XBits-1:0] x;
        logic [Length*WBits-1:0] w;
        // verilator lint_off UNUSEDSIGNAL
        // Where the sums are narrower than a field, its top bits are not needed.
        logic [OutputStep*LaneStep*FieldBits-1:0] products;
        // verilator lint_on UNUSEDSIGNAL

        for (genvar k = 0; k < Length; k++) begin : g_link
          assign x[k*XBits+:XBits] = g_input[k*Chains+chain].codes[lane*IN_BITS+:XBits];
          assign w[k*WBits+:WBits] = g_input[k*Chains+chain].column[o*WEIGHT_BITS+:WBits];
        end
        for (genvar n = 0; n < OutputStep * LaneStep; n++) begin : g_term
          localparam int At = chain * Sums + (lane + n % LaneStep) * OUTPUTS + o + n / LaneStep;
          assign terms[At*TermBits+:TermBits] = products[n*FieldBits+:TermBits];
        end

        if (CHAIN > 0) begin : g_chained
          tde_multiply_chain #(
              .LENGTH(Length), .XS(LaneStep), .WS(OutputStep), .X_BITS(IN_BITS), .X_SIGNED(IN_SIGNED),
              .W_BITS(WEIGHT_BITS), .FIELD_BITS(FIELD_BITS), .WIDE_BITS(WIDE_BITS)
          ) u_multiply (
              .clk(clk), .enable(in_ready), .x(x), .w(w), .sums(products)
          );
        end else if (Paired) begin : g_packed
          tde_multiply_packed #(
              .XS(LaneStep), .WS(OutputStep), .X_BITS(IN_BITS), .X_SIGNED(IN_SIGNED),
              .W_BITS(WEIGHT_BITS), .PRODUCT_BITS(PRODUCT_BITS)
          ) u_multiply (
              .clk(clk), .enable(in_ready), .x(x), .w(w), .products(products)
          );
        end else if (Narrow) begin : g_narrow
          tde_multiply_narrow #(
              .X_BITS(IN_BITS), .X_SIGNED(IN_SIGNED), .W_BITS(WEIGHT_BITS), .PRODUCT_BITS(PRODUCT_BITS)
          ) u_multiply (
              .clk(clk), .enable(in_ready), .x(x), .w(w), .product(products)
          );
        end else if (IN_LUTS) begin : g_luts
          tde_multiply_luts #(
              .A_BITS(OperandBits), .B_BITS(WEIGHT_BITS), .PRODUCT_BITS(PRODUCT_BITS),
              .CYCLES(LUT_CYCLES)
          ) u_multiply (
              .clk(clk), .enable(in_ready), .a(OperandBits'(x)), .b(w), .product(products)
          );
        end else begin : g_alone
          tde_multiply #(
              .A_BITS(OperandBits), .B_BITS(WEIGHT_BITS), .PRODUCT_BITS(PRODUCT_BITS)
          ) u_multiply (
              .clk(clk), .enable(in_ready), .a(OperandBits'(x)), .b(w), .product(products)
          );
        end
      end
    end
  end

  tde_valid_delay #(.CYCLES(Travel + ProductCycles + Links)) u_valid (
      .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(in_valid), .out_valid(terms_valid)
  );
  tde_reduce #(
      .OPERATION("sum"), .WAYS(Chains), .ITEMS(Sums), .STEPS(STEPS), .FOLDS(1),
      .SIGNED(1), .IN_BITS(TermBits), .OUT_BITS(OUT_BITS)
  ) u_sums (
      .clk(clk), .rst_n(rst_n), .enable(in_ready),
      .in_valid(terms_valid), .in_data(terms), .out_valid(out_valid), .out_data(out_data)
  );
endmodule

`default_nettype wire
