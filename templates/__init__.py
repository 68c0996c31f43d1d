"""The C++ and Verilog libraries, and the Jinja files that connect them."""
