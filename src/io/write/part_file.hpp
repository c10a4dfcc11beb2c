// The records in a part of a job that streams: a dataset for each field.
#pragma once
#include <functional>
#include <string>
#include <vector>

#include "everypair/core/result.hpp"
#include "everypair/io/hdf5.hpp"

namespace everypair::detail {

std::string part_dataset(std::size_t field);

// Reads them all, a few megabytes at a time, with places from 0.
void read_part_records(hid_t file, const std::vector<Type>& types, std::int64_t records,
                       const std::function<void(const Block&)>& take);

std::uint64_t checksum_part_records(hid_t file, const std::vector<Type>& types, std::int64_t records);

}  // namespace everypair::detail
