#include "backends/cuda/picture_run.h"
#include "backends/cuda/program.h"
#include "base/stopwatch.h"

namespace assay::cuda {
namespace {

DataType TypeOf(const Place& place) { return place.half ? DataType::kFloat16 : DataType::kFloat32; }

class DeviceSession final : public Session {
 public:
  explicit DeviceSession(const DeviceProgram& program)
      : program_(program),
        stream_(program.device().NewStream()),
        libraries_(program.device().OpenLibraries(*stream_)),
        block_(program.device(), GrowingMemory::kDevice),
        pinned_(program.device(), GrowingMemory::kPinned) {}

  std::vector<DeviceTensor> Run(std::span<const DeviceTensor> inputs,
                                std::vector<StepTime>* profile) override {
    std::vector<Shape> shapes;
    for (const DeviceTensor& input : inputs) shapes.push_back(input.tensor.shape());
    Entry& entry = For(shapes);
    for (size_t i = 0; i < inputs.size(); ++i) Upload(inputs[i].tensor, entry.compiled.schedule.inputs[i]);
    profile == nullptr ? Replay(entry) : Profile(entry.compiled.schedule, *profile);
    return OnHost(Download(entry.compiled));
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

  Entry& For(const std::vector<Shape>& shapes, Effort effort = {}) {
    if (!entries_.contains(shapes))
      entries_[shapes] = {program_.Compile(*stream_, *libraries_, shapes, effort)};
    const Schedule& schedule = entries_[shapes].compiled.schedule;
    if (!block_.Holds(schedule.bytes)) {
      // The captured CUDA graphs hold the old addresses.
      for (auto& [other, entry] : entries_) entry.replay = nullptr;
    }
    block_.Reserve(schedule.bytes);
    pinned_.Reserve(schedule.boundary_bytes);
    return entries_[shapes];
  }

 private:
  char* block() const { return block_.data(); }
  char* pinned() const { return pinned_.data(); }

  void Upload(const Tensor& tensor, const Place& place) {
    CopyToDevice(*stream_, tensor.As(TypeOf(place)).bytes(), place.Address(pinned()), place.Address(block()));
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

  void Replay(Entry& entry) {
    const auto enqueue_all = [&] { Enqueue(*stream_, entry.compiled.schedule.launches, block()); };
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
      Enqueue(*stream_, step.actions, block());
      stream_->Wait();
      profile.push_back(step.description);
      profile.back().milliseconds = stopwatch.milliseconds();
    }
  }

  const DeviceProgram& program_;
  std::unique_ptr<Stream> stream_;
  std::unique_ptr<Libraries> libraries_;
  GrowingMemory block_;
  GrowingMemory pinned_;  // Laid out as the start of the block is.
  Mirror pictures_;
  std::map<std::vector<Shape>, Entry> entries_;
};

}  // namespace

std::unique_ptr<Session> MakeSession(const DeviceProgram& program, const std::vector<Shape>& shapes,
                                     Effort effort) {
  auto session = std::make_unique<DeviceSession>(program);
  if (!shapes.empty()) session->For(shapes, effort);
  return session;
}

}  // namespace assay::cuda
