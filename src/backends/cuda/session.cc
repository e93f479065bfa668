#include <algorithm>
#include <cstring>

#include "backends/cuda/picture_run.h"
#include "backends/cuda/program.h"
#include "base/stopwatch.h"

namespace assay::cuda {
namespace {

DataType TypeOf(const Place& place) { return place.half ? DataType::kFloat16 : DataType::kFloat32; }

class DeviceSession final : public Session {
 public:
  explicit DeviceSession(const DeviceProgram& program)
      : program_(program), stream_(program.device().NewStream()) {}

  std::vector<DeviceTensor> Run(std::span<const DeviceTensor> inputs,
                                std::vector<StepTime>* profile) override {
    std::vector<Shape> shapes;
    for (const DeviceTensor& input : inputs) shapes.push_back(input.tensor.shape());
    Entry& entry = For(shapes);
    for (size_t i = 0; i < inputs.size(); ++i) Upload(inputs[i].tensor, entry.compiled.schedule.inputs[i]);
    profile == nullptr ? Replay(entry) : Profile(entry.compiled.schedule, *profile);
    std::vector<DeviceTensor> outputs;
    for (const Tensor& output : Download(entry.compiled)) outputs.push_back({output});
    return outputs;
  }

  std::optional<std::vector<Tensor>> RunPictures(std::span<const PictureWork> pictures) override {
    Entry& entry = For({program_.InputShape(std::ssize(pictures))});
    const Schedule& schedule = entry.compiled.schedule;
    PictureRun run(program_.device(), *stream_, pictures_, pictures);
    run.Prepare(schedule.inputs[0], block());
    Replay(entry);
    if (std::holds_alternative<std::monostate>(pictures[0].reduction)) return Download(entry.compiled);
    return run.Reduce(schedule.outputs.at(pictures[0].output), block());
  }

  struct Entry {
    DeviceProgram::Compiled compiled;
    std::function<void()> replay;
  };

  Entry& For(const std::vector<Shape>& shapes) {
    if (!entries_.contains(shapes)) entries_[shapes] = {program_.Compile(*stream_, shapes)};
    const Schedule& schedule = entries_[shapes].compiled.schedule;
    if (schedule.bytes > block_bytes_) {
      // What was recorded holds the old addresses.
      for (auto& [other, entry] : entries_) entry.replay = nullptr;
      Grow(block_, block_bytes_, schedule.bytes, &Device::Allocate);
    }
    if (schedule.boundary_bytes > pinned_bytes_)
      Grow(pinned_, pinned_bytes_, schedule.boundary_bytes, &Device::AllocatePinned);
    return entries_[shapes];
  }

 private:
  char* block() const { return static_cast<char*>(block_.get()); }
  char* pinned() const { return static_cast<char*>(pinned_.get()); }

  // The old memory goes first, so that the two are never needed together.
  void Grow(std::shared_ptr<void>& memory, int64_t& bytes, int64_t needed,
            std::shared_ptr<void> (Device::*allocate)(size_t) const) {
    memory.reset();
    bytes = 0;
    memory = (program_.device().*allocate)(needed);
    bytes = needed;
  }

  // In pieces, so that one crosses the bus while the next is copied into pinned memory.
  void Upload(const Tensor& tensor, const Place& place) {
    constexpr size_t kPiece = size_t{1} << 20;
    const Tensor typed = tensor.As(TypeOf(place));
    for (size_t done = 0; done < typed.bytes().size(); done += kPiece) {
      const size_t count = std::min(kPiece, typed.bytes().size() - done);
      std::memcpy(place.Address(pinned()) + done, &typed.bytes()[done], count);
      stream_->Copy(place.Address(block()) + done, place.Address(pinned()) + done, count);
    }
  }

  std::vector<Tensor> Download(const DeviceProgram::Compiled& compiled) {
    const Schedule& schedule = compiled.schedule;
    const int64_t first = schedule.outputs.front().start;
    stream_->Copy(pinned() + first, block() + first, schedule.boundary_bytes - first);
    stream_->Wait();
    std::vector<Tensor> outputs;
    for (const Place& place : schedule.outputs) {
      const Tensor staged = Tensor::Borrow(TypeOf(place), place.layout.shape, place.Address(pinned()));
      outputs.push_back(staged.Clone().As(compiled.outputs[outputs.size()].type));
    }
    return outputs;
  }

  void Enqueue(const ScheduledStep& step) const {
    for (const Action& action : step.actions) action(block());
  }

  void Replay(Entry& entry) {
    const auto enqueue_all = [&] {
      for (const ScheduledStep& step : entry.compiled.schedule.steps) Enqueue(step);
    };
    if (!entry.replay) {
      // Libraries load their kernels on first use, which they may not do while a stream is being recorded.
      enqueue_all();
      stream_->Wait();
      entry.replay = stream_->Record(enqueue_all);
    }
    entry.replay();
  }

  // Each step's time includes its launches, which a replay saves.
  void Profile(const Schedule& schedule, std::vector<StepTime>& profile) {
    for (const ScheduledStep& step : schedule.steps) {
      stream_->Wait();
      const Stopwatch stopwatch;
      Enqueue(step);
      stream_->Wait();
      profile.push_back(step.description);
      profile.back().milliseconds = stopwatch.milliseconds();
    }
  }

  const DeviceProgram& program_;
  std::unique_ptr<Stream> stream_;
  std::shared_ptr<void> block_;
  int64_t block_bytes_ = 0;
  std::shared_ptr<void> pinned_;  // Laid out as the start of the block is.
  int64_t pinned_bytes_ = 0;
  Mirror pictures_;
  std::map<std::vector<Shape>, Entry> entries_;
};

}  // namespace

std::unique_ptr<Session> MakeSession(const DeviceProgram& program, const std::vector<Shape>& shapes) {
  auto session = std::make_unique<DeviceSession>(program);
  if (!shapes.empty()) session->For(shapes);
  return session;
}

}  // namespace assay::cuda
