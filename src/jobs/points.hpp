// The library's calls on points, which are those of bits.hpp. Each value is computed in double from the points as they
// are stored, and results are the same on every backend.
#pragma once
#include <type_traits>

#include "everypair/core/point_set.hpp"
#include "everypair/jobs/bits.hpp"

namespace everypair {

namespace detail {
struct Comparison;
struct PreparedInput;
struct PointsAccess;
}  // namespace detail

// Rows x dimensions, in a View with LayoutRight. It is shared, and not copied.
class Points {
 public:
  template <class Data, class... Properties, class View = Kokkos::View<Data, Properties...>>
  requires std::is_floating_point_v<typename View::value_type> Points(const Kokkos::View<Data, Properties...>& values)
      : Points(share<typename View::non_const_value_type>(values)) {}

  // Each element holds the bits of a number in IEEE half precision.
  static Points of_halves(const Kokkos::View<const std::uint16_t**, Kokkos::LayoutRight, MemorySpace>& bits) {
    return share<std::uint16_t>(bits);
  }

 private:
  friend struct detail::PointsAccess;

  Points(detail::PointSet set, bool is_contiguous, std::shared_ptr<const detail::PreparedInput> prepared)
      : set_(std::move(set)), is_contiguous_(is_contiguous), prepared_(std::move(prepared)) {}

  template <class T>
  static Points share(const Kokkos::View<const T**, Kokkos::LayoutRight, MemorySpace>& view) {
    const auto owner = std::make_shared<std::decay_t<decltype(view)>>(view);
    const auto rows = static_cast<std::int64_t>(view.extent(0));
    const auto dimensions = static_cast<std::int64_t>(view.extent(1));
    const auto values = detail::Array::borrow(view.data(), rows * dimensions, owner, detail::Place::device);
    return {{rows, dimensions, values}, view.span_is_contiguous(), nullptr};
  }

  detail::PointSet set_;
  bool is_contiguous_;
  std::shared_ptr<const detail::PreparedInput> prepared_;
};

// The same rows, with what each search of them by this metric would work out again: the check of their values, and
// their rounded copies. They must not change while the result is in use.
Points prepare(const Context& context, const Points& input, Metric metric = Metric::euclidean);

// For every call. One that has no use for a limit or for queries refuses them.
struct PointOptions {
  std::int64_t k = 1;                 // of `knn`, `closest` and `pick`
  Metric metric = Metric::euclidean;  // or manhattan, chebyshev, cosine or dot
  std::optional<double> max_distance{};
  std::optional<double> min_similarity{};  // of cosine and dot
  std::optional<Points> queries{};         // in any precision
  std::vector<double> edges{};             // of `histogram`, ascending

  // As for bits.
  std::vector<RowPair> skip{};
  std::vector<std::int64_t> skip_same{};
  bool self = false;
  bool square = false;
  ClusterOptions::Method method = ClusterOptions::Method::components;
  std::optional<std::int64_t> min_samples{};
  std::int64_t max_pairs = 10'000'000'000;
  std::vector<double> prefer{};
  std::optional<std::int64_t> first{};
  std::optional<Points> have{};

  // A periodic box: one length, one for each axis (infinity leaves it open), or the nine numbers of a, b and c.
  std::vector<double> box{};
  bool sky = false;  // each point is a right ascension and a declination, and a distance is an angle, all in degrees
};

// In each result, cosine and dot fill `similarity` and the other metrics `distance`; the other View is empty.

// Row by row.
struct PointMatrix {
  Kokkos::View<double*, MemorySpace> distance;
  Kokkos::View<double*, MemorySpace> similarity;
};

// Rows x k, best first. Where there is none, j is -1 beside infinity, or for a similarity minus infinity.
struct PointNeighbours {
  Kokkos::View<std::int64_t**, Kokkos::LayoutRight, MemorySpace> j;
  Kokkos::View<double**, Kokkos::LayoutRight, MemorySpace> distance;
  Kokkos::View<double**, Kokkos::LayoutRight, MemorySpace> similarity;
};

// Within one set i < j.
struct PointPairs {
  Kokkos::View<std::int64_t*, MemorySpace> i;
  Kokkos::View<std::int64_t*, MemorySpace> j;
  Kokkos::View<double*, MemorySpace> distance;
  Kokkos::View<double*, MemorySpace> similarity;
};

PointMatrix matrix(const Context& context, const Points& input, const PointOptions& options = {});
PointNeighbours knn(const Context& context, const Points& input, const PointOptions& options);
PointPairs within(const Context& context, const Points& input, const PointOptions& options);
Counts count_within(const Context& context, const Points& input, const PointOptions& options);
PointPairs closest(const Context& context, const Points& input, const PointOptions& options);
Clusters clusters(const Context& context, const Points& input, const PointOptions& options);
PointPairs tree(const Context& context, const Points& input, const PointOptions& options = {});
Picks pick(const Context& context, const Points& input, const PointOptions& options);

// A bin holds its lower edge, and the last its upper one too.
Counts histogram(const Context& context, const Points& input, const PointOptions& options);

namespace detail {
// It refers to the input and to the options.
Comparison compare_for_histogram(const Points& input, const PointOptions& options);
}  // namespace detail

}  // namespace everypair
