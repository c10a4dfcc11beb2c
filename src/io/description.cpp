// Lists the datasets of a result, and the job and progress of a part or checkpoint.
#include "everypair/io/description.hpp"

#include <fmt/ranges.h>
#include <zlib.h>

#include <array>
#include <filesystem>

#include "everypair/io/write/part_file.hpp"
#include "everypair/io/write/state_file.hpp"

namespace everypair::detail {
namespace {

std::string dataset_summary(hid_t dataset) {
  constexpr std::array kTypeNames{"uint8", "uint16", "uint32", "uint64", "int32", "int64", "float32", "float64"};
  const std::optional<Type> type = hdf5::element_type(dataset);
  return fmt::format("{} {}", fmt::join(hdf5::extents(dataset), " x "),
                     type ? kTypeNames[static_cast<std::size_t>(*type)] : "text");
}

void describe_result(hid_t file, Description& description) {
  for (const std::string& name : hdf5::members(file)) {
    const hdf5::Handle object(H5Oopen(file, name.c_str(), H5P_DEFAULT));
    if (H5Iget_type(object) == H5I_DATASET) description.emplace_back('/' + name, dataset_summary(object));
  }
  if (!hdf5::has_attribute(file, "total")) return;
  const Array totals = hdf5::read_number_attribute(file, "total", Type::f64);
  description.emplace_back("total", fmt::format("{}", fmt::join(totals.as<double>(), ", ")));
}

void describe_progress(const std::string& path, const std::string& kind, Description& description) {
  const State state = read_state_file(path, kind);
  const JobRecord job = restore_job(unnest(state, "job"));
  description.emplace_back("command", job.command);
  if (kind == "part") {
    description.emplace_back(
        "part", fmt::format("{}/{}", scalar<std::int64_t>(state, "index"), scalar<std::int64_t>(state, "count")));
    if (state.contains("records")) description.emplace_back("records", std::to_string(check_part_records(path, state)));
  } else {
    description.emplace_back("done", fmt::format("{:.1f}%", 100 * scalar<double>(state, "sweep/share")));
  }
  description.emplace_back("needs the build", job.build.empty() ? "any that cuts the same tiles" : job.build);
}

}  // namespace

std::optional<Description> describe_own_file(const std::string& path) {
  std::error_code unknown;
  if (!std::filesystem::is_regular_file(path, unknown) || H5Fis_hdf5(path.c_str()) <= 0) return std::nullopt;
  return reading_saved(path, "file", [&]() -> std::optional<Description> {
    const hdf5::Handle file = hdf5::open_file(path);
    if (!hdf5::has_attribute(file, "format_version")) return std::nullopt;
    const std::string kind = hdf5::read_text_attribute(file, "kind");
    const bool is_progress = kind == "part" || kind == "checkpoint";
    const Provenance provenance = hdf5::read_provenance(file);
    if (!is_progress && provenance.empty()) return std::nullopt;

    const Array version = hdf5::read_number_attribute(file, "format_version", Type::i64);
    Description description{{"kind", is_progress ? kind : "result"},
                            {"format version", std::to_string(version.as<std::int64_t>()[0])}};
    if (is_progress) {
      describe_progress(path, kind, description);
    } else {
      describe_result(file, description);
    }
    description.insert(description.end(), provenance.begin(), provenance.end());
    return description;
  });
}

Description describe_file_libraries() {
  std::array<unsigned, 3> version{};
  hdf5::check(H5get_libversion(&version[0], &version[1], &version[2]));
  return {{"HDF5", fmt::format("{}", fmt::join(version, "."))}, {"zlib", zlibVersion()}};
}

}  // namespace everypair::detail
