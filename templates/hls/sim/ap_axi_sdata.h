// Stands in for the Vitis header of this name, so that g++ can simulate the kernel without Vitis.
#ifndef TDE_AP_AXI_SDATA_H
#define TDE_AP_AXI_SDATA_H

#include <ap_int.h>

template <int DATA_BITS, int USER_BITS, int ID_BITS, int DEST_BITS>
struct ap_axiu {
  static_assert(USER_BITS + ID_BITS + DEST_BITS == 0, "the stand-in has no side channels");
  ap_uint<DATA_BITS> data;
  ap_uint<DATA_BITS / 8> keep;
  ap_uint<DATA_BITS / 8> strb;
  ap_uint<1> last;
};

#endif  // TDE_AP_AXI_SDATA_H
