"""Checks the C++ and the Verilog of a design against its golden model."""
