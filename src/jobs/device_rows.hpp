// The columns that a formula of one row reads, where they lie on the device.
#pragma once
#include "everypair/jobs/download.hpp"
#include "everypair/jobs/row_work.hpp"

namespace everypair::detail {

// They come to the host only where a check of fast math's range or a checkpoint reads them.
class DeviceRows final : public RowSource {
 public:
  // Row n of a column is its element `n * stride`.
  DeviceRows(const Context& context, std::int64_t rows, std::vector<Array> columns, std::int64_t stride = 1)
      : context_(context), rows_(rows), columns_(std::move(columns)), stride_(stride) {}

  // For work whose source this is.
  RowWork in_place(RowWork work) const {
    for (const Array& column : columns_) work.columns.push_back(column.data());
    work.stride = stride_;
    return work;
  }

  std::int64_t rows() const override { return rows_; }

  std::vector<Type> types() const override {
    return std::vector<Type>(columns_.size(), columns_.empty() ? Type::f64 : columns_.front().type());
  }

  std::vector<Array> read(std::int64_t first, std::int64_t count) override {
    std::vector<Array> read = columns_;
    for (Array& column : read) column = on_host(column, first, count);
    return read;
  }

  std::uint64_t fingerprint() override {
    auto sum = static_cast<std::uint64_t>(rows_);
    for (const Array& column : columns_) sum = checksum(on_host(column, 0, rows_).bytes(), sum);
    return sum;
  }

 private:
  Array on_host(const Array& column, std::int64_t first, std::int64_t count) const {
    const Array span = column.slice(first * stride_, (count - 1) * stride_ + 1);
    return column_on_host(context_, {span, {count, 1}, {stride_, 0}}, column.type());
  }

  const Context& context_;
  std::int64_t rows_;
  std::vector<Array> columns_;
  std::int64_t stride_;
};

}  // namespace everypair::detail
