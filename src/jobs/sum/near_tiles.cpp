// The tiles of a spatial plan: each is a cluster of rows along Hilbert's curve. A batch lists its clusters' partners,
// sums over those lists and forgets them, so memory is linear in the rows.
#include <numeric>

#include "everypair/jobs/sum/tiles.hpp"
#include "everypair/kernels/cpu/entry_points.hpp"
#include "everypair/kernels/sum/cuda/near_lists.hpp"
#include "everypair/plan/spatial_frame.hpp"

namespace everypair::detail {
namespace {

struct NumberPlaces {
  points::BoxTree tree;
  const std::uint32_t* framed_rows;  // null where all rows are framed
  std::uint32_t* rows;
  std::uint32_t* places;  // null where they are not needed

  KOKKOS_FUNCTION void operator()(std::int64_t place) const {
    const auto framed = static_cast<std::uint32_t>(tree.row_at(place < tree.rows ? place : tree.rows - 1));
    rows[place] = framed_rows != nullptr ? framed_rows[framed] : framed;
    if (places != nullptr && place < tree.rows) places[rows[place]] = static_cast<std::uint32_t>(place);
  }
};

struct AddRooms {
  std::int64_t* rooms;

  KOKKOS_FUNCTION void operator()(std::int64_t n, std::int64_t& sum, bool is_final) const {
    sum += rooms[n];
    if (is_final) rooms[n] = sum;
  }
};

#ifdef KOKKOS_ENABLE_CUDA
constexpr bool kOnCuda = true;
#else
constexpr bool kOnCuda = false;
#endif

class NearTiles final : public SumTiles {
 public:
  NearTiles(const Device& device, const SumProblem& problem)
      : device_(device), problem_(problem), frame_(*problem.frame), function_(device, problem) {
    search_.one_set = !problem.queries;
    search_.sides = search_.one_set && problem.is_oriented ? 2 : 1;
    search_.reach = frame_.reach;
    search_.squared_reach = frame_.squared_reach;
    std::ranges::copy(frame_.periods, search_.periods);

    // On a CPU a batch's lists stay in the cache, and any batch holds the longest list that there could be.
    const std::int64_t wanted = kOnHost ? std::min(device.concurrency() << 18, kSumScratchBytes / 16)
                                        : std::clamp<std::int64_t>(64 * result_rows(problem), 1 << 24, 1 << 26);
    most_partners_ = std::max(wanted, padded_rows(problem.rows));
    most_segments_ = std::min(most_partners_ / 256, kSumScratchBytes / 4 / segment_bytes());
    most_segments_ = std::max(most_segments_, problem.rows / kSegmentPartners + 2);
  }

  std::int64_t device_bytes() const override {
    const std::int64_t rows = problem_.rows + problem_.queries.value_or(0);
    const auto axes = std::ssize(frame_.periods);
    return points::OwnedTree::bytes(rows, axes) + rows * (8 * axes + 20) + omission_bytes(problem_) +
           most_partners_ * std::int64_t{sizeof(Partner)} +
           most_segments_ * (segment_bytes() + std::int64_t{sizeof(Segment)});
  }

  void load(const OmissionLists& /*omissions*/) override {
    listed_pairs_ = device_.zeros<std::uint64_t>("sum::listed_pairs", 1);
    file_skips();
    if (problem_.options.skip_same.empty()) return;
    groups_ = keep("sum::groups", problem_.options.skip_same);
  }

  Plan plan() override {
    search_.own = search_.other = place(frame_.input, problem_.rows, groups_);
    if (frame_.queries)
      search_.own = place(*frame_.queries, *problem_.queries, groups_ != nullptr ? groups_ + problem_.rows : nullptr);
    static_cast<PairWork&>(work_) =
        function_.load({search_.own.tree.rows, search_.own.rows}, {search_.other.tree.rows, search_.other.rows});
    const std::int64_t clusters = search_.own.tree.nodes(0);
    measure(clusters);

    partners_ = device_.allocate<Partner>("sum::partners", std::min(most_partners_, room_before()[clusters]));
    segments_ = device_.allocate<Segment>("sum::segments", most_segments_);
    scratch_ = function_.allocate_partials(most_segments_ * segment_bytes());
    work_.partials = scratch_.data();
    work_.segments = segments_.data();
    work_.partners = partners_.data();
    work_.sides = search_.sides;
    const auto typical = static_cast<std::int64_t>(work_before(clusters)) / clusters;
    return {.tiles = clusters, .first_batch = std::max<std::int64_t>(4 * most_partners_ / typical, 1)};
  }

  double work_before(std::int64_t tile) const override {
    constexpr std::int64_t kSetUp = 256;  // in partners
    return static_cast<double>(room_before()[tile] + kSetUp * tile);
  }

  void run(Tiles batch, SumFold& fold) override {
    for (std::int64_t first = batch.first; first < batch.end;) {
      const ListRooms rooms = as_many_as_fit(first, batch.end);
      run_clusters({device_rooms_.data(), first, rooms.end_cluster}, rooms.segments(), fold);
      first = rooms.end_cluster;
    }
    device_.fence();
  }

  std::optional<std::uint64_t> pairs_evaluated() const override {
    return device_.download(listed_pairs_.array()).as<const std::uint64_t>()[0];
  }

 private:
  const std::int64_t* room_before() const { return host_rooms_.data_if<std::int64_t>(); }
  std::int64_t segment_bytes() const { return function_.pair_bytes() / 2 * search_.sides * kClusterRows; }

  // The clusters from `first` on whose lists the buffers hold at once, which is at least one.
  ListRooms as_many_as_fit(std::int64_t first, std::int64_t end) const {
    std::int64_t fitting = first + 1;
    while (fitting < end) {
      const ListRooms tried{room_before(), first, std::midpoint(end, fitting)};
      if (tried.first_partner(tried.end_cluster) <= most_partners_ && tried.segments() <= most_segments_) {
        fitting = tried.end_cluster;
      } else {
        end = tried.end_cluster - 1;
      }
    }
    return {room_before(), first, fitting};
  }

  // Returns where the kernels find these values for as long as the job lasts; null where there are none.
  template <class T>
  const T* keep(const char* label, const std::vector<T>& values) {
    if (values.empty()) return nullptr;
    return static_cast<const T*>(kept_.emplace_back(device_.upload(label, borrow_bytes(values))).data());
  }

  // By row, and in one set under both rows.
  void file_skips() {
    if (problem_.options.skip.empty() && problem_.options.skip_lower_index.empty()) return;
    const auto each_order = [&](const auto& action) {
      for_each_skip(problem_, [&](ListedPair pair) {
        action(pair.i, pair.j);
        if (search_.one_set) action(pair.j, pair.i);
      });
    };
    skip_starts_.assign(result_rows(problem_) + 1, 0);
    each_order([&](std::uint32_t own, std::uint32_t /*other*/) { ++skip_starts_[own]; });
    std::partial_sum(skip_starts_.begin(), skip_starts_.end(), skip_starts_.begin());
    skips_.resize(skip_starts_.back());
    each_order([&](std::uint32_t own, std::uint32_t other) { skips_[--skip_starts_[own]] = other; });
    search_.skip_starts = keep("sum::skip_starts", skip_starts_);
    search_.skips = keep("sum::skips", skips_);
  }

  PlacedRows place(const FramedRows& framed, std::int64_t all_rows, const std::int64_t* groups) {
    const Array coordinates = device_.upload("sum::frame", framed.coordinates);
    const points::Side side{framed.count, Type::f64, coordinates.data()};
    const auto& owned = trees_.emplace_back(std::make_unique<points::OwnedTree>(device_, side, frame_.periods.size()));
    const points::BoxTree& tree = owned->view();
    const auto rows = device_.allocate<std::uint32_t>("sum::placed_rows", tree.nodes(0) * kClusterRows);
    Buffer<std::uint32_t> places;
    if (!skips_.empty()) {
      places = device_.allocate<std::uint32_t>("sum::places", all_rows);
      device_.clear(places, 0xFF);
    }
    device_.for_each("sum::number_places", rows.size(),
                     NumberPlaces{tree, keep("sum::framed_rows", framed.rows), rows.data(), places.data()});
    device_.fence();
    kept_.insert(kept_.end(), {rows.array(), places.array()});
    return {tree, rows.data(), places.data(), groups};
  }

  void measure(std::int64_t clusters) {
    device_rooms_ = device_.zeros<std::int64_t>("sum::room_before", clusters + 1);
    const MeasureLists pass{search_, device_rooms_.data() + 1};
    if constexpr (kOnHost) {
      cpu_kernels().measure_lists(device_, pass, clusters);
    } else if constexpr (kOnCuda) {
      measure_lists_by_warps(device_, pass, clusters);
    } else {
      device_.for_each("sum::measure_lists", clusters, OverLanes<double, MeasureLists>{pass});
    }
    device_.scan("sum::add_rooms", device_rooms_.size(), AddRooms{device_rooms_.data()});
    host_rooms_ = device_.allocate_pinned("sum::room_before", Type::i64, device_rooms_.size());
    device_.copy(host_rooms_, device_rooms_.array());
  }

  void run_clusters(ListRooms rooms, std::int64_t segments, SumFold& fold) {
    const FillLists pass{search_, rooms, partners_.data(), segments_.data(), listed_pairs_.data()};
    if constexpr (kOnHost) {
      cpu_kernels().fill_lists(device_, pass, rooms.clusters());
    } else if constexpr (kOnCuda) {
      fill_lists_by_warps(device_, pass, rooms.clusters());
    } else {
      device_.for_each("sum::fill_lists", rooms.clusters(), OverLanes<double, FillLists>{pass});
    }
    constexpr std::int64_t kSegmentsPerThread = 8;
    function_.launch(problem_.kernel.near, work_, segments, kSegmentsPerThread);
    const std::int64_t first_place = rooms.first_cluster * kClusterRows;
    fold.add(NearPartials{.values = scratch_.data(),
                          .channels = problem_.kernel.channels,
                          .sides = search_.sides,
                          .segments = segments_.data(),
                          .rooms = rooms,
                          .rows = search_.own.rows + first_place,
                          .places = std::min(rooms.end_cluster * kClusterRows, search_.own.tree.rows) - first_place});
  }

  const Device& device_;
  const SumProblem& problem_;
  const SpatialFrame& frame_;
  LoadedFunction function_;
  std::int64_t most_partners_ = 0;  // at once
  std::int64_t most_segments_ = 0;

  std::vector<std::int64_t> skip_starts_;
  std::vector<std::uint32_t> skips_;
  const std::int64_t* groups_ = nullptr;
  std::vector<std::unique_ptr<points::OwnedTree>> trees_;
  std::vector<Array> kept_;
  NearSearch search_;
  Buffer<std::int64_t> device_rooms_;  // ListRooms::room_before
  Array host_rooms_;

  Buffer<std::uint64_t> listed_pairs_;
  Buffer<Partner> partners_;
  Buffer<Segment> segments_;
  Array scratch_;
  NearWork work_;
};

}  // namespace

std::unique_ptr<SumTiles> make_near_tiles(const Device& device, const SumProblem& problem) {
  return std::make_unique<NearTiles>(device, problem);
}

}  // namespace everypair::detail
