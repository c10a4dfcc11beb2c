// Runs a job for a library call, and puts its records into the caller's Views. On one rank they never leave the device.
#pragma once
#include <vector>

#include "everypair/jobs/context.hpp"
#include "everypair/sweep/job.hpp"

namespace everypair::detail {

class Records {
 public:
  // Collective: the whole job.
  Records(const Context& context, Job& job);

  std::size_t fields() const { return runs_.empty() ? 0 : runs_.front().size(); }

  // Makes a View with `width` records a row; it stays empty where the field has another type.
  template <class View>
  void move_field(std::size_t field, View& view, std::int64_t width = 1) {
    if (runs_.empty() || runs_.front()[field].type() != type_of<typename View::value_type>()) return;
    const std::int64_t size = size_of_field(field);
    if constexpr (View::rank == 2) {
      view = device_.result<View>("result", size / width, width);
    } else {
      view = device_.result<View>("result", size);
    }
    move_into(field, Array::borrow(view.data(), size, {}, Place::device));
  }

  // The same, into an array of that size, on the host or the device.
  std::int64_t size_of_field(std::size_t field) const;
  void move_into(std::size_t field, const Array& column);

 private:
  Device device_;
  std::vector<std::vector<Array>> runs_;  // of consecutive records, each one array a field
};

// Collective: the whole job, of any kind. The columns are the caller's to keep, and lie where `allocate` puts them.
Result result_in(const Context& context, Job& job, const std::function<Array(Type, std::int64_t)>& allocate);

// Collective: the whole job, which streams one field and knows its size. That is never held twice.
void stream_into(const Context& context, Job& job, const Array& column);

template <class T>
void stream_into(const Context& context, Job& job, Kokkos::View<T*, MemorySpace>& view) {
  const std::int64_t size = job.stream()->records;
  make_ranks(context.communicator)->agree([&] {
    view = device_of(context).result<Kokkos::View<T*, MemorySpace>>("result", size);
  });
  stream_into(context, job, Array::borrow(view.data(), size, {}, Place::device));
}

}  // namespace everypair::detail
