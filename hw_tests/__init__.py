"""cocotb benches for the Verilog library and for whole designs."""
