// A pair function that uses every part of the contract, random problems for it, and their answers by a plain loop.
#pragma once
#include <random>

#include "everypair/jobs/sum_job.hpp"

namespace everypair::test {

enum class Family : std::uint8_t { tuned, portable };

// The problem has the columns x, a and b. With d = x_i - x_j and pairs with |d| >= reach left out:
//   channel 0: the row gets a_i b_j / d, the column a_j d      channel 1: d for both
//   channel 2, a gradient, under Reduce::sum: a_i d and -b_j
detail::SumProblem make_trial(Family family, bool single, std::int64_t rows, std::optional<std::int64_t> queries,
                              Reduce reduce, std::mt19937_64& random);

// Leaves out pairs in the ways that the bits of `ways` choose: see the definition.
void add_omissions(detail::SumProblem& problem, unsigned ways, std::mt19937_64& random);

// Runs the problem through the sweep, on all ranks of the test unless `alone`.
detail::Result solve(const detail::SumProblem& problem, bool alone = false);

// Compares every row and the totals with a long-double loop, or a sample of the rows where they are many.
void check_against_loop(const detail::SumProblem& problem, const detail::Result& result);

bool same_bytes(const detail::Result& a, const detail::Result& b);

}  // namespace everypair::test
