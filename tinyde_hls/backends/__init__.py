"""Writers of C++ and Verilog. They read a schedule, and never the golden model."""
