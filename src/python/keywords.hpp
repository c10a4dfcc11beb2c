// A call's keywords as C++ values. What has the wrong type is refused, with a message that names the keyword.
#pragma once
#include <nanobind/nanobind.h>

#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "everypair/io/table_file.hpp"
#include "everypair/jobs/grid.hpp"
#include "everypair/python/session.hpp"

namespace everypair::detail {

namespace nb = nanobind;

inline constexpr const char* kHeldBitsName = "everypair.bits";  // of the capsules that hold a HeldBits

// None stands for a keyword that was not given.
class Keywords {
 public:
  explicit Keywords(const nb::dict& given);

  bool flag(const char* name) { return truth(name).value_or(false); }
  std::optional<bool> truth(const char* name);
  std::optional<std::int64_t> integer(const char* name, std::int64_t least,
                                      std::int64_t most = std::numeric_limits<std::int64_t>::max());
  std::optional<double> number(const char* name);  // never NaN
  std::optional<std::string> text(const char* name);
  std::optional<int> choice(const char* name, const std::vector<std::string>& choices);

  // A text as it is, or a number in its fewest digits.
  std::optional<std::string> decimal(const char* name);

  // One, or a sequence. Texts may also be joined by commas.
  std::vector<std::string> texts(const char* name);
  std::vector<double> numbers(const char* name);
  std::vector<std::vector<std::string>> lists_of_texts(const char* name);

  // From dicts, of numbers and of (start, stop[, step]).
  std::map<std::string, double> settings(const char* name);
  std::vector<Range> ranges(const char* name);

  // As _inputs.py makes it: the bytes of a path; or a name for messages, and then either a capsule or the rows, the
  // fields (each a name, a NumPy type code and an array) and the names of the bits. The input refers to those arrays,
  // which may lie on the device (device_arrays.hpp).
  std::optional<Input> input(const char* name, HeldBits* held = nullptr);
  bool has_input_on_device() const { return on_device_; }

  // `header` and `decimal`; and those with `columns`, `id` and `frame`.
  TextOptions text_options();
  TableOptions table_options();

  // Raises TypeError for a keyword that nothing has asked for.
  void refuse_rest(const std::string& function) const;

 private:
  nb::handle take(const char* name);

  std::vector<std::pair<std::string_view, nb::handle>> given_;
  std::vector<const char*> asked_;
  bool on_device_ = false;
};

// Each reads the keywords of its function.
Work sum_work(Keywords& keywords);
Work eval_work(Keywords& keywords);
Work top_work(Keywords& keywords);
Work search_work(const std::string& function, Keywords& keywords);

}  // namespace everypair::detail
