// A table's reader as the binding of a formula sees it.
#pragma once
#include "everypair/api/call.hpp"
#include "everypair/io/table_file.hpp"

namespace everypair::detail {

// Refers to `file`.
inline TableHeader header_of(const std::string& name, const TableFile& file) {
  return {name, file.names(), [&file](const std::string& column) { return file.find(column); }, file.id_column()};
}

}  // namespace everypair::detail
