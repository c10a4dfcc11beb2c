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

// Refuses a part whose records are not those that its state describes; returns their number.
std::int64_t check_part_records(const std::string& path, const State& state);

}  // namespace everypair::detail
