// Checks a pair sum's input, and puts its lists of pairs in the forms that the kernels read, in host memory.
#pragma once
#include <vector>

#include "everypair/jobs/sum_job.hpp"
#include "everypair/kernels/sum/work.hpp"

namespace everypair::detail {

// The rows that get a result.
inline std::int64_t result_rows(const SumProblem& problem) { return problem.queries.value_or(problem.rows); }

// Of the partial results.
inline int channel_count(const SumProblem& problem) {
  return problem.products.weights.empty() ? problem.kernel.channels : static_cast<int>(problem.products.weights.size());
}

template <class T>
Array borrow_bytes(const std::vector<T>& values) {
  return Array::borrow(reinterpret_cast<const std::uint8_t*>(values.data()), values.size() * sizeof(T));
}

// An element of an array of floats or doubles.
double real_at(const Array& array, std::int64_t index);

void validate(const SumProblem& problem);

// In one set, with i >= j.
ListedPair oriented(RowPair pair, bool one_set);

// Calls `action` for each listed skip, oriented.
void for_each_skip(const SumProblem& problem, const std::function<void(ListedPair)>& action);

// About what the lists that leave pairs out take, in any of their forms.
inline std::int64_t omission_bytes(const SumProblem& problem) {
  const SumOptions& options = problem.options;
  return 8 * (std::ssize(options.skip_same) + std::ssize(options.skip) + std::ssize(options.skip_lower_index));
}

// The arrays behind Omissions.
class OmissionLists {
 public:
  explicit OmissionLists(const SumProblem& problem);

  // The pair of two different rows, or a row with itself, as `self` has it. In one set, i >= j.
  bool omits(ListedPair pair) const;

  // `place` is called with a label and an Array that borrows this object's memory, and says where it will lie.
  template <class Place>
  Omissions refer(const Place& place) const {
    const auto put = [&]<class T>(const char* label, const std::vector<T>& values) -> const T* {
      return values.empty() ? nullptr : static_cast<const T*>(place(label, borrow_bytes(values)));
    };
    Omissions omissions{.column_words = put("sum::column_words", columns_.words),
                        .column_groups = put("sum::column_groups", columns_.groups),
                        .skips = put("sum::skips", skips_),
                        .band_starts = put("sum::band_starts", band_starts_),
                        .triangle = triangle_};
    omissions.row_words = triangle_ ? omissions.column_words : put("sum::row_words", queries_.words);
    omissions.row_groups = triangle_ ? omissions.column_groups : put("sum::row_groups", queries_.groups);
    return omissions;
  }

 private:
  struct Side {
    std::vector<RowSummary> words;
    std::vector<std::uint32_t> groups;

    void describe(std::int64_t rows, const std::vector<std::int64_t>& dropped);
    bool has(std::int64_t row) const { return (words[row / kWordRows].present >> row % kWordRows & 1) != 0; }
  };

  void number_groups(const SumProblem& problem);
  void file_skips(const SumProblem& problem);

  bool triangle_;
  Side columns_;
  Side queries_;
  std::vector<std::uint64_t> skips_;
  std::vector<std::int64_t> band_starts_;
};

struct PairList {
  std::vector<ListedPair> pairs;  // those of `only` that are not left out, then those of `self`
  std::int64_t distinct = 0;      // of `only`, left out or not
};

PairList list_pairs(const SumProblem& problem, const OmissionLists& omissions);

}  // namespace everypair::detail
