// A checkpoint: the sweep's state, with a record of the job that it belongs to.
#include "everypair/io/progress_files.hpp"
#include "everypair/io/write/staged_file.hpp"
#include "everypair/io/write/state_file.hpp"

namespace everypair::detail {
namespace {

class CheckpointFile final : public StateStore {
 public:
  CheckpointFile(std::string path, JobRecord job) : path_(std::move(path)), job_(std::move(job)) {}

  std::string name() const override { return path_; }

  std::optional<State> load() override {
    if (!std::filesystem::exists(path_)) return std::nullopt;
    const State saved = read_state_file(path_, "checkpoint");
    if (const auto difference = job_difference(restore_job(unnest(saved, "job")), job_)) {
      refuse("the checkpoint {} belongs to another job: {}; remove it, or name another", path_, *difference);
    }
    return unnest(saved, "sweep");
  }

  void save(const State& state) override {
    State saved;
    nest(saved, "job", save_job(job_));
    nest(saved, "sweep", state);
    write_state_file(path_, "checkpoint", saved, {});
  }

 private:
  std::string path_;
  JobRecord job_;
};

}  // namespace

std::unique_ptr<StateStore> make_checkpoint(const std::string& path, const JobRecord& job) {
  return std::make_unique<CheckpointFile>(path, job);
}

void remove_checkpoint(const std::string& path) {
  // First, so that no checkpoint ever refers to files that are gone.
  std::filesystem::remove(std::filesystem::weakly_canonical(path));
  remove_abandoned(path);
  remove_side_files(path);
}

}  // namespace everypair::detail
