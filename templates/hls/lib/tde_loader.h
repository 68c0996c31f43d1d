// In simulation, fills a large table from the file that synthesis includes as its initializer.
#ifndef TDE_LOADER_H
#define TDE_LOADER_H

#ifndef __SYNTHESIS__
#include <cstdlib>
#include <fstream>
#include <iostream>

namespace tde {

struct Loader {
  template <class Table>
  Loader(const char* path, Table& table) {
    std::ifstream file(path);
    for (auto& row : table) {
      for (auto& entry : row) {
        int code = 0;
        char comma = 0;
        if (!(file >> code >> comma)) {
          std::cerr << "error: cannot read " << path << " to its end\n";
          std::exit(1);
        }
        entry = code;
      }
    }
  }
};

}  // namespace tde
#endif

#endif  // TDE_LOADER_H
