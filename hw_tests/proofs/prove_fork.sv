// Both readers get every word. Neither waits for the other to take the same one.
module prove_fork #(
    parameter int WIDTH = 2
) (
    input wire clk,
    input wire first_ready,
    input wire second_ready
);
  wire rst_n, in_valid, in_ready, fresh, first_valid, second_valid;
  wire [WIDTH-1:0] in_data, first_data, second_data;

  any_reset u_reset (.*);
  tde_fork #(.WIDTH(WIDTH)) u_fork (.*);
  any_source #(.WIDTH(WIDTH), .PATIENCE(0)) u_in (
      .*, .valid(in_valid), .ready(in_ready), .data(in_data),
      .excused((first_valid && !first_ready) || (second_valid && !second_ready))
  );
  checked_stream #(.WIDTH(WIDTH), .CAPACITY(1), .PATIENCE(0)) u_first (
      .*, .count(fresh), .words(in_data), .valid(first_valid), .ready(first_ready),
      .data(first_data), .excused(1'b0)
  );
  checked_stream #(.WIDTH(WIDTH), .CAPACITY(1), .PATIENCE(0)) u_second (
      .*, .count(fresh), .words(in_data), .valid(second_valid), .ready(second_ready),
      .data(second_data), .excused(1'b0)
  );
endmodule
