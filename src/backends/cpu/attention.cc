// A task is one block of one head's queries. A worker copies a head's keys and values into its scratch memory
// once, for all the blocks that it takes from that head: in the model's tensors they lie thinly among the
// other heads'.
#include "kernels/attention.h"

#include <cstring>

#include "backends/cpu/blocks.h"
#include "kernels/elementwise.h"
#include "kernels/panels.h"

namespace assay {
namespace {

class AttentionTasks {
 public:
  AttentionTasks(const Step& step, const Machine& machine)
      : step_(step),
        threads_(machine.threads),
        blocks_(static_cast<int>(step.output.shape().end()[-2]), machine.unit),
        heads_(ElementCount({step.output.shape().begin(), step.output.shape().end() - 2})),
        key_count_(step.inputs[1].shape().end()[-2]),
        key_size_(static_cast<int>(step.inputs[1].shape().back())),
        value_size_(static_cast<int>(step.output.shape().back())),
        packed_size_(RoundUp(key_count_ * (key_size_ + value_size_), kLine)),
        worker_size_(kLine + packed_size_ +
                     RoundUp(AttentionScratchSize(key_size_, value_size_, machine.unit.panel), kLine)) {}

  int64_t scratch_size() const { return worker_size_ * threads_; }

  void operator()(const Workspace& workspace) const {
    constexpr int64_t kNoHead = -1;
    for (int worker = 0; worker < threads_; ++worker)
      std::memcpy(workspace.scratch + (worker * worker_size_), &kNoHead, sizeof(kNoHead));
    workspace.team.ForEach(heads_ * blocks_.count(), [&](int64_t task, int worker) {
      Run(workspace, task / blocks_.count(), static_cast<int>(task % blocks_.count()),
          workspace.scratch + (worker * worker_size_));
    });
  }

 private:
  // The scratch memory starts with the number of the head that is packed in it.
  void Run(const Workspace& workspace, int64_t head, int block, float* scratch) const {
    const auto input = [&](size_t index) {
      return MatrixAt<const float>(workspace, step_.inputs[index], head);
    };
    float* keys = scratch + kLine;
    float* values = keys + (key_count_ * key_size_);
    int64_t packed_head = 0;
    std::memcpy(&packed_head, scratch, sizeof(packed_head));
    if (packed_head != head) {
      CopyMatrix({key_count_, key_size_}, input(1), {keys, key_size_});
      CopyMatrix({key_count_, value_size_}, input(2), {values, value_size_});
      std::memcpy(scratch, &head, sizeof(head));
    }
    const auto from_block = [&](auto matrix) {
      matrix.data = matrix.Row(blocks_.First(block));
      return matrix;
    };
    const auto& attention = std::get<AttentionOp>(step_.operation);
    std::array<AttentionMask, kMostScoreMasks> masks;
    for (size_t i = 0; i < attention.masks.size(); ++i)
      masks[i] = {attention.masks[i], from_block(input(3 + i))};
    Attend({.query_count = blocks_.Columns(block),
            .key_count = key_count_,
            .key_size = key_size_,
            .value_size = value_size_,
            .scale = attention.scale,
            .zeroes_nan = attention.zeroes_nan,
            .queries = from_block(input(0)),
            .keys = keys,
            .values = values,
            .masks = std::span(masks).first(attention.masks.size()),
            .result = from_block(MatrixAt<float>(workspace, step_.output, head))},
           keys + packed_size_);
  }

  const Step& step_;
  int threads_;
  Panels blocks_;
  int64_t heads_;
  int64_t key_count_;
  int key_size_;
  int value_size_;
  int64_t packed_size_;
  int64_t worker_size_;
};

}  // namespace

Routine MakeAttention(const Step& step, const Machine& machine) {
  const AttentionTasks tasks(step, machine);
  return {.description = "Attention", .scratch_size = tasks.scratch_size(), .run = tasks};
}

}  // namespace assay
