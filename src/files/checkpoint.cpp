// A checkpoint: the sweep's state, with a record of the job that it belongs to.
#include "everypair/files/checkpoint.hpp"

#include "everypair/core/fail.hpp"
#include "everypair/files/staged_file.hpp"

namespace everypair::detail {
namespace {

class CheckpointFile final : public StateStore {
 public:
  CheckpointFile(std::string path, JobRecord job, std::function<void(const std::string&)> warn, StateFormat format)
      : path_(std::move(path)), job_(std::move(job)), warn_(std::move(warn)), format_(format) {}

  std::string name() const override { return path_; }

  std::optional<State> load() override {
    if (!std::filesystem::exists(path_)) return std::nullopt;
    const State saved = format_.read(path_);
    JobRecord found = restore_job(unnest(saved, "job"));
    const std::string first_build = found.build;
    if (is_earlier_revision(found.build, job_.build)) found.build = job_.build;
    if (const auto difference = job_difference(found, job_)) {
      refuse("the checkpoint {} belongs to another job: {}; remove it, or name another", path_, *difference);
    }
    if (first_build != job_.build) {
      warn_(fmt::format(
          "the checkpoint {} was begun by a version that rounds differently, so the last bits of the result may differ "
          "from an unbroken run's",
          path_));
      job_.build = first_build;  // so that every later run warns too
    }
    return unnest(saved, "sweep");
  }

  void save(const State& state) override {
    State saved;
    nest(saved, "job", save_job(job_));
    nest(saved, "sweep", state);
    format_.write(path_, saved);
  }

 private:
  std::string path_;
  JobRecord job_;
  std::function<void(const std::string&)> warn_;
  StateFormat format_;
};

}  // namespace

std::unique_ptr<StateStore> make_checkpoint(const std::string& path, const JobRecord& job,
                                            std::function<void(const std::string&)> warn, StateFormat format) {
  return std::make_unique<CheckpointFile>(path, job, std::move(warn), format);
}

void remove_checkpoint(const std::string& path) {
  // First, so that no checkpoint ever refers to files that are gone.
  std::filesystem::remove(std::filesystem::weakly_canonical(path));
  remove_abandoned(path);
  remove_side_files(path);
}

}  // namespace everypair::detail
