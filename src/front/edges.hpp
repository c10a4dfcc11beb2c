// The edges of a histogram's bins, as --edges gives them, and angles with their units.
#pragma once
#include <string>
#include <vector>

namespace everypair::detail {

// From a list, lin:START:STOP:BINS or log:START:STOP:BINS. The job checks that they ascend. On the sky, each may be
// an angle with a unit.
std::vector<double> parse_edges(const std::string& typed, bool on_sky);

// Whether it ends in deg, arcmin or arcsec.
bool has_angle_unit(std::string_view typed);

// A limit in degrees, or with one of those units.
double parse_max_angle(std::string_view typed, bool on_sky);

}  // namespace everypair::detail
