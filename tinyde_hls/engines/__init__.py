"""Runs a design: its golden model, its C++ or its Verilog."""
