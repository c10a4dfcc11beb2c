// Launches and waits bound all of this, so the columns of a table are described together.
#include "everypair/jobs/sum/device_columns.hpp"

#include <cmath>
#include <map>
#include <optional>

#include "everypair/exec/real_column.hpp"
#include "everypair/jobs/context.hpp"
#include "everypair/jobs/download.hpp"

namespace everypair::detail {
namespace {

// One level of a tree, for each column: of its values, or where `below` is set of the level before.
struct JoinFacts {
  static constexpr std::int64_t kRun = 64;

  const RealColumn* columns;
  const ColumnFacts* below;
  std::int64_t length;
  ColumnFacts* joined;

  EVERYPAIR_FUNCTION std::int64_t runs() const { return (length + kRun - 1) / kRun; }

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    const std::int64_t column = n / runs();
    const RealColumn values = columns[column];
    ColumnFacts facts;
    for (std::int64_t k = n % runs(); k < length; k += runs()) {
      below != nullptr ? facts.add(below[column * length + k]) : facts.add(values[k]);
    }
    joined[n] = facts;
  }
};

// Writes to whichever of `floats` and `doubles` is not null.
struct ApplyOperation {
  Op op;
  RealColumn operands[3];
  float* floats;
  double* doubles;

  KOKKOS_FUNCTION double value(double a, double b, double c) const {
    switch (op) {
      case Op::negate: return -a;
      case Op::add: return a + b;
      case Op::subtract: return a - b;
      case Op::multiply: return a * b;
      case Op::divide: return a / b;
      case Op::select: return a != 0 ? b : c;
      case Op::abs: return std::fabs(a);
      case Op::sqrt: return std::sqrt(a);
      case Op::rsqrt: return 1 / std::sqrt(a);
      case Op::reciprocal: return 1 / a;
      case Op::fma: return std::fma(a, b, c);
      default: return a;
    }
  }

  KOKKOS_FUNCTION void operator()(std::int64_t row) const {
    const double result = value(operands[0][row], operands[1][row], operands[2][row]);
    if (floats != nullptr) floats[row] = static_cast<float>(result);
    if (doubles != nullptr) doubles[row] = result;
  }
};

class ColumnsOnDevice final : public DeviceColumns {
 public:
  explicit ColumnsOnDevice(const Context& context) : context_(context), device_(device_of(context)) {}

  std::vector<Array> adopt(std::vector<Array> columns) override {
    for (Array& column : columns) {
      if (column.size() <= 1) column = column_on_host(context_, column_view(column), Type::f64);
    }
    std::vector<Array> own = columns;
    std::erase_if(own, [](const Array& column) { return column.place() == Place::host; });
    describe(own);
    for (Array& column : columns) {
      if (column.place() == Place::host) continue;
      const ColumnFacts facts = facts_of(column);
      const bool is_plain = facts.is_finite && std::max(-facts.low, facts.high) <= FLT_MAX;
      if (!is_plain) column = on_host(column);
    }
    return columns;
  }

  ColumnFacts facts_of(const Array& column) override {
    if (!keep(column).facts) describe({column});
    return keep(column).facts.value();
  }

  Array on_host(const Array& column) override {
    Known& known = keep(column);
    if (known.on_host.size() == 0) known.on_host = device_.download(apply(Op::input, {column}, Type::f64));
    return known.on_host;
  }

  Array apply(Op op, const std::array<Array, 3>& operands, Type type) override {
    if (op == Op::input && operands[0].type() == type) return operands[0];
    Array result = device_.allocate("sum::term", type, std::ranges::max(operands, {}, &Array::size).size());
    ApplyOperation kernel{op, {}, result.data_if<float>(), result.data_if<double>()};
    std::vector<Array> uploaded;
    for (std::size_t k = 0; k < operands.size(); ++k) kernel.operands[k] = real_column(device_, operands[k], uploaded);
    device_.for_each("sum::apply", result.size(), kernel);
    if (op == Op::input && type == Type::f64) keep(result).facts = keep(operands[0]).facts;
    return result;
  }

  const Device& device() const override { return device_; }

 private:
  struct Known {
    Array column;  // so that no other takes its address
    std::optional<ColumnFacts> facts;
    Array on_host;
  };

  Known& keep(const Array& column) {
    Known& known = known_[{column.data(), column.size()}];
    known.column = column;
    return known;
  }

  void describe(const std::vector<Array>& columns) {
    if (columns.empty()) return;
    const auto count = std::ssize(columns);
    std::vector<RealColumn> readers;
    readers.reserve(count);
    for (const Array& column : columns) readers.push_back({column.data(), column.type() == Type::f32});
    const auto listed = device_.allocate<RealColumn>("sum::columns", count);
    device_.copy(listed.data(), Place::device, readers.data(), Place::host, count);

    std::vector<Buffer<ColumnFacts>> levels;
    for (JoinFacts join{listed.data(), nullptr, columns.front().size(), nullptr}; levels.empty() || join.length > 1;) {
      join.joined = levels.emplace_back(device_.allocate<ColumnFacts>("sum::facts", count * join.runs())).data();
      device_.for_each("sum::join_facts", levels.back().size(), join);
      join = {join.columns, join.joined, join.runs(), nullptr};
    }
    std::vector<ColumnFacts> facts(count);
    device_.copy(facts.data(), Place::host, levels.back().data(), Place::device, count);
    for (std::int64_t k = 0; k < count; ++k) keep(columns[k]).facts = facts[k];
  }

  const Context& context_;
  Device device_;
  std::map<std::pair<const void*, std::int64_t>, Known> known_;  // queries may be the first rows of the table
};

}  // namespace

void on_device_or_host(const Context& context, const std::function<void(const std::shared_ptr<DeviceColumns>&)>& sum) {
  try {
    return sum(std::make_shared<ColumnsOnDevice>(context));
  } catch (const Error& error) {
    if (error.cause() != Error::Cause::bad_input) throw;
  }
  sum(nullptr);
}

}  // namespace everypair::detail
