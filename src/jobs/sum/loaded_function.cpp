// Packs the terms, once where both sides have the same.
#include "everypair/jobs/sum/loaded_function.hpp"

#include "everypair/kernels/sum/cuda/split.hpp"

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
  const auto padded = [](TermLayout layout, const std::vector<Array>& terms) {
    return layout.padded(static_cast<int>(terms.size()));
  };
  const TermLayout layout = kernel().layout;
  const ProductTerms& products = problem_.products;
  const int of_row = padded(layout, problem_.row_terms) + padded(layout, products.row_positions);
  const int of_column = padded(layout, problem_.column_terms) + padded(layout, products.column_positions) +
                        padded(kWeightLayout, products.weights);
  const int copies = kernel().split != nullptr ? 3 : 1;  // operands take about twice the room
  return (padded_rows(result_rows(problem_)) * of_row + padded_rows(problem_.rows) * of_column) * kernel().real_bytes *
         copies;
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

  const auto pack = [&](TermLayout layout, const std::vector<Array>& terms, RowOrder order) -> const void* {
    if (terms.empty()) return nullptr;
    return packed_
        .emplace_back(
            (kernel().real_bytes == 4 ? pack_terms<float> : pack_terms<double>)(device_, layout, terms, order))
        .data();
  };
  const auto pack_both = [&](const std::vector<Array>& of_rows, const std::vector<Array>& of_columns) {
    const auto is_same = [](const Array& a, const Array& b) { return a.data() == b.data(); };
    const bool are_alike = !problem_.queries && std::ranges::equal(of_rows, of_columns, is_same);
    const void* const first = pack(kernel().layout, of_rows, rows);
    return std::pair(first, are_alike ? first : pack(kernel().layout, of_columns, columns));
  };
  const auto [row_terms, column_terms] = pack_both(problem_.row_terms, problem_.column_terms);
  const ProductTerms& terms = problem_.products;
  const auto [row_positions, column_positions] = pack_both(terms.row_positions, terms.column_positions);
  Products products{.axes = static_cast<int>(terms.row_positions.size()),
                    .row_positions = row_positions,
                    .column_positions = column_positions,
                    .reads_square = terms.reads_square,
                    .reads_dot = terms.reads_dot,
                    .weights = static_cast<int>(terms.weights.size()),
                    .weight_values = pack(kWeightLayout, terms.weights, columns)};
  if (kernel().split != nullptr) {
    kernel().split(
        {device_, kernel().real_bytes == 4 ? Type::f32 : Type::f64, rows.places, columns.places, products, packed_});
  }

  const SumOptions& options = problem_.options;
  Reduction reduction{options.reduce};
  if (options.reduce != Reduce::sum) {
    reduction.row_sign = options.reduce == Reduce::min ? -1 : 1;
    reduction.column_sign = reduction.row_sign * (options.mirror == Mirror::minus ? -1 : 1);
  }
  return work_ = {.device = &device_,
                  .functor = functor_.bytes().data(),
                  .row_terms = row_terms,
                  .column_terms = column_terms,
                  .reduction = reduction,
                  .code = kernel().code,
                  .products = products};
}

}  // namespace everypair::detail
