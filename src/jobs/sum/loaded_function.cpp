// Packs the terms, once where both sides have the same.
#include "everypair/jobs/sum/loaded_function.hpp"

namespace everypair::detail {
namespace {

// The terms in the kernel's layout, on the device.
template <class Real>
Array pack_terms(const Device& device, TermLayout layout, const std::vector<Array>& terms, RowOrder order) {
  const std::int64_t rows = order.places;
  const auto count = static_cast<int>(terms.size());
  const std::int64_t size = padded_rows(rows) * layout.padded(count);
  const auto packer = [&](int term, const Array& values, Real* packed) {
    return PackTerm<Real>{layout, term, count, values.data_if<Real>(), values.size() == 1, order, packed};
  };
  const auto is_at_hand = [](const Array& term) { return kOnHost || term.place() == Place::host; };
  // In less time than the launches would take.
  if (order.rows == nullptr && rows <= (kOnHost ? 1 : 4) * kBandRows && std::ranges::all_of(terms, is_at_hand)) {
    const Array packed(type_of<Real>(), size);
    std::ranges::fill(packed.as<Real>(), 0);
    for (int term = 0; term < count; ++term) {
      const PackTerm<Real> pack = packer(term, terms[term], packed.data_if<Real>());
      for (std::int64_t row = 0; row < padded_rows(rows); ++row) pack(row);
    }
    return device.upload("sum::terms", packed);
  }
  const auto packed = device.zeros<Real>("sum::terms", size);
  for (int term = 0; term < count; ++term) {
    const Array values = device.upload("sum::term", terms[term]);
    device.for_each("sum::pack_term", padded_rows(rows), packer(term, values, packed.data()));
  }
  device.fence();
  return packed.array();
}

}  // namespace

std::int64_t LoadedFunction::term_bytes() const {
  const TermLayout layout = kernel().layout;
  return (padded_rows(result_rows(problem_)) * layout.padded(kernel().row_terms) +
          padded_rows(problem_.rows) * layout.padded(kernel().column_terms)) *
         kernel().real_bytes;
}

Array LoadedFunction::allocate_partials(std::int64_t bytes) const {
  return device_.allocate("sum::partials", kernel().real_bytes == 4 ? Type::f32 : Type::f64,
                          bytes / kernel().real_bytes);
}

const PairWork& LoadedFunction::load(RowOrder rows, RowOrder columns) {
  if (work_.device != nullptr) return work_;
  functor_ = Array(Type::u8, kernel().functor_bytes);
  std::ranges::fill(functor_.bytes(), std::byte{0});
  std::ranges::copy(problem_.functor.bytes(), functor_.bytes().begin());

  const auto pack = kernel().real_bytes == 4 ? pack_terms<float> : pack_terms<double>;
  const bool are_alike = !problem_.queries &&
                         std::ranges::equal(problem_.row_terms, problem_.column_terms, {}, &Array::data, &Array::data);
  row_terms_ = pack(device_, kernel().layout, problem_.row_terms, rows);
  column_terms_ = are_alike ? row_terms_ : pack(device_, kernel().layout, problem_.column_terms, columns);

  const SumOptions& options = problem_.options;
  Reduction reduction{options.reduce};
  if (options.reduce != Reduce::sum) {
    reduction.row_sign = options.reduce == Reduce::min ? -1 : 1;
    reduction.column_sign = reduction.row_sign * (options.mirror == Mirror::minus ? -1 : 1);
  }
  return work_ = {.device = &device_,
                  .functor = functor_.bytes().data(),
                  .row_terms = row_terms_.data(),
                  .column_terms = column_terms_.data(),
                  .reduction = reduction,
                  .code = kernel().code};
}

}  // namespace everypair::detail
