"""The fixed-point numpy model that the C++ and the Verilog must equal."""
