// The usual OpenMP search for the best K, as a yardstick: a shared iterator, a sorted list for each thread, and a
// critical section to merge. Usage: locked_list FLOATS COUNT K STEP, where the scores are the file's last COUNT floats
// and the iterator hands out STEP at a time. Prints the seconds, then the rows.
#include <omp.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <list>
#include <string>
#include <vector>

namespace {

struct Scored {
  float score;
  std::size_t row;
};

void insert(std::list<Scored>& best, const Scored& scored, std::size_t k) {
  if (best.size() == k && scored.score <= best.back().score) return;
  best.insert(std::find_if(best.begin(), best.end(), [&](const Scored& old) { return old.score < scored.score; }),
              scored);
  if (best.size() > k) best.pop_back();
}

std::list<Scored> search(const std::vector<float>& scores, std::size_t k, std::size_t step) {
  std::list<Scored> best;
  std::size_t next = 0;
#pragma omp parallel
  {
    std::list<Scored> mine;
    for (std::size_t first = 0; first < scores.size();) {
#pragma omp critical(iterator)
      {
        first = next;
        next += step;
      }
      for (std::size_t row = first; row < std::min(first + step, scores.size()); ++row)
        insert(mine, {scores[row], row}, k);
    }
#pragma omp critical(merge)
    for (const Scored& scored : mine) insert(best, scored, k);
  }
  return best;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  std::vector<float> scores(std::stoul(argv[2]));
  const auto bytes = static_cast<std::streamsize>(scores.size() * sizeof(float));
  std::ifstream file(argv[1], std::ios::binary);
  if (!file.seekg(-bytes, std::ios::end).read(reinterpret_cast<char*>(scores.data()), bytes)) return 1;

  const double start = omp_get_wtime();
  const std::list<Scored> best = search(scores, std::stoul(argv[3]), std::stoul(argv[4]));
  std::printf("%g\n", omp_get_wtime() - start);
  for (const Scored& scored : best) std::printf("%zu\n", scored.row);
}
