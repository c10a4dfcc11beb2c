// States between ranks: a list of the arrays, then their bytes in pieces.
#include <algorithm>

#include "everypair/core/fail.hpp"
#include "everypair/mpi/communicator.hpp"

namespace everypair::detail {
namespace {

void check_mpi(int status) {
  if (status != MPI_SUCCESS) fail("an MPI call failed with code {}", status);
}

class MpiRanks final : public Ranks {
 public:
  MpiRanks(MPI_Comm communicator, std::size_t piece_bytes) : piece_bytes_(piece_bytes) {
    check_mpi(MPI_Comm_dup(communicator, &communicator_));
    check_mpi(MPI_Comm_rank(communicator_, &rank_));
    check_mpi(MPI_Comm_size(communicator_, &size_));
  }
  MpiRanks(const MpiRanks&) = delete;
  MpiRanks& operator=(const MpiRanks&) = delete;
  ~MpiRanks() override { MPI_Comm_free(&communicator_); }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void send(const State& state, int to) override {
    put(state, [&](std::byte* data, int count) { return MPI_Send(data, count, MPI_BYTE, to, 0, communicator_); });
  }

  void start_send(const State& state, int to) override {
    const std::vector<Array> arrays = put(state, [&](std::byte* data, int count) {
      return MPI_Isend(data, count, MPI_BYTE, to, 0, communicator_, &requests_.emplace_back());
    });
    in_flight_.insert(in_flight_.end(), arrays.begin(), arrays.end());
  }

  void start_barrier() override { check_mpi(MPI_Ibarrier(communicator_, &requests_.emplace_back())); }

  bool must_wait() override {
    int done = 0;
    check_mpi(MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE));
    return done == 0;
  }

  void wait() override {
    check_mpi(MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE));
    requests_.clear();
    in_flight_.clear();
  }

  std::int64_t bytes_sent() const override { return bytes_sent_; }

  State receive(int from) override {
    return get([&](std::byte* data, int count) {
      return MPI_Recv(data, count, MPI_BYTE, from, 0, communicator_, MPI_STATUS_IGNORE);
    });
  }

  void broadcast(State& state, int from) override {
    const auto move = [&](std::byte* data, int count) { return MPI_Bcast(data, count, MPI_BYTE, from, communicator_); };
    if (rank_ == from) {
      put(state, move);
    } else {
      state = get(move);
    }
  }

  void gather_bytes(std::span<const std::byte> mine, std::span<std::byte> all) override {
    const int count = static_cast<int>(mine.size());
    bytes_sent_ += count;
    check_mpi(MPI_Allgather(mine.data(), count, MPI_BYTE, all.data(), count, MPI_BYTE, communicator_));
  }

 private:
  using Move = std::function<int(std::byte*, int)>;

  void in_pieces(const Array& array, const Move& move) const {
    const std::span<std::byte> bytes = array.bytes();
    for (std::size_t done = 0; done < bytes.size(); done += piece_bytes_) {
      check_mpi(move(bytes.data() + done, static_cast<int>(std::min(piece_bytes_, bytes.size() - done))));
    }
  }

  // Returns the arrays that it moved.
  std::vector<Array> put(const State& state, const Move& move) {
    std::vector<std::string> names;
    std::vector<std::int64_t> forms;
    for (const auto& [name, array] : state) {
      names.push_back(name);
      forms.insert(forms.end(), {static_cast<std::int64_t>(array.type()), array.size()});
    }
    const Array packed = pack_texts(names);
    const Array sizes(std::vector<std::int64_t>{packed.size(), std::ssize(forms)});
    std::vector<Array> arrays{sizes, packed, Array(std::move(forms))};
    for (const auto& [name, array] : state) arrays.push_back(array);
    for (const Array& array : arrays) {
      in_pieces(array, move);
      bytes_sent_ += std::ssize(array.bytes());
    }
    return arrays;
  }

  State get(const Move& move) const {
    const auto next = [&](Type type, std::int64_t size) {
      Array array(type, size);
      in_pieces(array, move);
      return array;
    };
    const Array sizes = next(Type::i64, 2);
    const std::vector<std::string> names = unpack_texts(next(Type::u8, sizes.as<std::int64_t>()[0]));
    const Array forms = next(Type::i64, sizes.as<std::int64_t>()[1]);
    State state;
    for (std::size_t k = 0; k < names.size(); ++k) {
      const auto form = forms.as<std::int64_t>().subspan(2 * k);
      state[names[k]] = next(static_cast<Type>(form[0]), form[1]);
    }
    return state;
  }

  MPI_Comm communicator_ = MPI_COMM_NULL;
  std::size_t piece_bytes_;
  int rank_ = 0;
  int size_ = 1;
  std::vector<MPI_Request> requests_;
  std::vector<Array> in_flight_;
  std::int64_t bytes_sent_ = 0;
};

}  // namespace

std::unique_ptr<Ranks> make_ranks(MPI_Comm communicator, std::size_t piece_bytes) {
  if (communicator == MPI_COMM_NULL) return std::make_unique<Ranks>();
  return std::make_unique<MpiRanks>(communicator, piece_bytes);
}

}  // namespace everypair::detail
