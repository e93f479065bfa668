// A model compiled as a list of stages, each on its own back end.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "backends/backend.h"
#include "engine/manifest.h"

namespace assay {

// Gives the graph's inputs the manifest's shapes. An open batch stays open. Throws if they do not fit.
void ApplyInputShapes(Graph& graph, const Manifest& manifest);

// With every shape that does not depend on data, at one batch size.
Graph FixedAtBatch(Graph graph, const Manifest& manifest, int64_t batch);

// "cpu AVX2": what a verdict on these stages covers.
std::string TargetOf(const std::vector<StageInfo>& stages);

struct PipelineOptions {
  int threads = 1;
  bool tunes = false;  // As CompileOptions has these two.
  std::shared_ptr<ThreadPool> pool;
};

// Safe to share between threads: each run borrows a set of sessions that no other is using.
class Pipeline {
 public:
  // The graph has been through ApplyInputShapes.
  Pipeline(const Graph& graph, const Manifest& manifest, PipelineOptions options);
  // The manifest's one stage, compiled already.
  Pipeline(std::unique_ptr<Program> program, const Manifest& manifest);

  // One batch of bound inputs, from the host to the host. Between stages on one device nothing moves.
  NamedTensors Run(const NamedTensors& inputs, std::vector<StepTime>* profile = nullptr) const;

  // See Session::RunPictures.
  std::optional<std::vector<Tensor>> RunPictures(std::span<const PictureWork> pictures) const;
  // False once the back end has said that it leaves pictures to the host.
  bool MayTakePictures() const { return may_take_pictures_; }

  bool RunsSideBySide() const { return !graph_ && main_.stages[0].program->RunsSideBySide(); }
  bool tunes() const { return options_.tunes; }

  // For Manifest::caches. Where the manifest has none that fits this machine, the user's cache folder is
  // tried.
  std::map<std::string, std::string> Caches() const;
  // Of the one stage's program. Throws if its back end has no file of its own.
  std::string Export() const;
  // Of the first stage's program, which is the one that can be precompiled.
  std::vector<StreamFault> Audit() const;

  // Float tensors for one sample, which stay where they are from run to run, with a session of their own.
  class Binding {
   public:
    Binding(const Pipeline& pipeline, const Manifest& manifest);

    // Of an input, or of an output whose shape is fixed.
    std::span<float> Values(const std::string& name);
    void Run();

   private:
    const Pipeline& pipeline_;
    const Manifest& manifest_;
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

  Compiled Compile(const Graph& graph, const Manifest& manifest, int64_t batch, bool tunes) const;
  Compiled& For(const NamedTensors& inputs) const;
  Sessions Borrow(Compiled& compiled) const;
  void GiveBack(Compiled& compiled, Sessions sessions) const;

  PipelineOptions options_;
  std::vector<std::string> outputs_;
  // One stage takes any batch. Shape arithmetic may reach across several, so those are cut from the graph
  // with its shapes fixed, once for each batch size. These two are kept for that.
  std::optional<Graph> graph_;
  Manifest manifest_;
  mutable std::atomic<bool> may_take_pictures_ = true;
  mutable std::mutex compiling_;  // For `others_`.
  mutable std::mutex lending_;    // For idle sessions.
  mutable Compiled main_;         // At the profile's `opt`.
  mutable std::map<int64_t, Compiled> others_;
};

}  // namespace assay
