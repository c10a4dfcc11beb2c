// Takes a caller's arrays that lie on the device. What is plain is done there. For all else, and wherever a value is in
// doubt, the readers get a copy on the host, so the results, errors and warnings are theirs. Every call is collective.
#pragma once
#include "everypair/front/search_input.hpp"
#include "everypair/jobs/device_rows.hpp"
#include "everypair/python/session.hpp"

namespace everypair::detail {

bool lies_on_device(const Input& input);

// The copies last until the call ends.
void bring_to_host(Session& session, Input& input);
void bring_to_host(Session& session, std::initializer_list<std::optional<Input>*> inputs);

// These columns of a table, as `real`: in place where they have that type and one stride. Null unless all lie on the
// device, and convert with no loss that a reader would tell of.
std::unique_ptr<DeviceRows> rows_on_device(Session& session, const Input& table, const std::vector<int>& columns,
                                           Type real);

// Gives the table its `columns`, where all of it lies on the device and converts with no loss; else brings it to the
// host.
void place_table(Session& session, Input& table);

// The bytes of these rows, for each column that lies on the device and has a name in `header`.
std::map<int, Array> take_rows(Session& session, const Input& table, const std::vector<std::string>& header,
                               const Array& rows);

// Leaves contiguous points on the device, packs bits there where the request says what they are, and brings its other
// arrays to the host.
void place_inputs(Session& session, SearchRequest& request);

}  // namespace everypair::detail
