// A model compiled as a list of stages, each on its own back end.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "backends/backend.h"
#include "engine/pipeline_spec.h"
#include "engine/tensor_binding.h"

namespace assay {

// Gives the graph's inputs the signature's shapes. A dynamic batch stays dynamic. Throws if they do not fit.
void ApplyInputShapes(Graph& graph, const Signature& signature);

// Returns the graph with every shape that does not depend on data inferred, for one batch size.
Graph FixedAtBatch(Graph graph, const Signature& signature, int64_t batch);

// Returns the target that a verdict on these stages covers, such as "cpu AVX2".
std::string TargetOf(const std::vector<StageInfo>& stages);

struct PipelineOptions {
  int threads = 1;
  bool tunes = false;  // See CompileOptions for this and the two below.
  std::shared_ptr<ThreadPool> pool;
  std::shared_ptr<SharedCpuMemory> cpu_memory;
};

// Safe to share between threads: each run borrows a set of sessions that no other is using.
class Pipeline {
 public:
  // The graph has been through ApplyInputShapes.
  Pipeline(Graph graph, PipelineSpec spec, PipelineOptions options);
  // For a spec of one stage, which is compiled already.
  Pipeline(std::unique_ptr<Program> program, PipelineSpec spec);

  // Without its caches.
  const PipelineSpec& spec() const { return spec_; }
  const Signature& signature() const { return spec_.signature; }

  // One batch of bound inputs, from the host to the host. Between stages on one device nothing moves.
  NamedTensors Run(const NamedTensors& inputs, std::vector<StepTime>* profile = nullptr) const;
  // Any number of samples: splits what is above the profile's maximum, and repeats the last sample up to its
  // minimum.
  NamedTensors RunInBatches(const NamedTensors& inputs, std::vector<StepTime>* profile = nullptr) const;

  // See Session::RunPictures.
  std::optional<std::vector<Tensor>> RunPictures(std::span<const PictureWork> pictures) const;
  // False once the back end has said that it leaves pictures to the host.
  bool MayTakePictures() const { return may_take_pictures_; }

  bool RunsSideBySide() const { return !graph_ && main_.stages[0].program->RunsSideBySide(); }

  // Returns what to store as PipelineSpec::caches. Where a spec has no cache that fits this machine, the
  // user's cache folder is tried.
  std::map<std::string, std::string> Caches() const;
  // Returns the back end's own file for the only stage, such as a TensorRT plan. Throws if it has none.
  std::string Export() const;
  // Audits the first stage's program, which is the one that can be precompiled.
  std::vector<StreamFault> Audit() const;

  // It has a session of its own.
  class Binding final : public TensorBinding {
   public:
    explicit Binding(const Pipeline& pipeline);

    std::span<float> Values(const std::string& name) override;
    void Run() override;

   private:
    const Pipeline& pipeline_;
    std::vector<Tensor> inputs_;
    std::vector<Tensor> outputs_;
    std::unique_ptr<Session> session_;  // Only where one stage runs one sample.
  };

 private:
  struct Stage {
    StageInfo info;
    const Backend* backend = nullptr;
    std::unique_ptr<Program> program;
    std::string cache_key;
  };
  using Sessions = std::vector<std::unique_ptr<Session>>;
  struct Compiled {
    std::vector<Stage> stages;
    std::vector<Sessions> idle;
  };

  Compiled Compile(Graph graph, int64_t batch, bool tunes) const;
  Compiled& For(const NamedTensors& inputs) const;
  Sessions Borrow(Compiled& compiled) const;
  void GiveBack(Compiled& compiled, Sessions sessions) const;

  PipelineOptions options_;
  PipelineSpec spec_;
  // Kept only if there are several stages. Shape arithmetic may cross from one to the next, so they are cut
  // from the graph with its shapes fixed, once for each batch size. A single stage takes any batch.
  std::optional<Graph> graph_;
  mutable std::atomic<bool> may_take_pictures_ = true;
  mutable std::mutex compiling_;  // For `others_`.
  mutable std::mutex lending_;    // For idle sessions.
  mutable Compiled main_;         // At the profile's `opt`.
  mutable std::map<int64_t, Compiled> others_;
};

}  // namespace assay
