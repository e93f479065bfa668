// Choosing how to run a convolution.
//
// What cuDNN offers depends on its version and on the GPU, and a form that it accepts may only get a generic,
// slow engine. So the engines of all forms compete, with our own kernels. Each candidate runs on noise, has
// its answer checked, and is timed together with the copies and the epilogue that its form needs.
#include <algorithm>
#include <array>

#include "backends/cuda/conv_forms.h"
#include "base/error.h"

namespace assay::cuda {
namespace {

struct Candidate {
  ConvForm form;
  ConvEngine engine;  // Our own kernels have no plan.
};

struct Winner {
  ConvChoice choice;
  LibraryCall call;
  double milliseconds = 0;
};

class Contest {
 public:
  // The candidates get the scratch memory that `writer` would give them.
  Contest(ConvLayer& layer, const StepWriter& writer)
      : layer_(layer), context_(writer.context()), scratch_(writer.end()) {}

  Winner Run() {
    // Slow engines take long even to time, so they are tried only if no fast one works.
    std::vector<Candidate> fast;
    std::vector<Candidate> slow;
    for (Candidate& candidate : ListCandidates())
      (IsFast(candidate) ? fast : slow).push_back(std::move(candidate));
    std::optional<Winner> winner = Best(fast);
    if (!winner) winner = Best(slow);
    if (winner) return *winner;
    return {{ConvForm::kDirectKernel, "no cuDNN engine: " + last_refusal_}};
  }

 private:
  bool IsFast(const Candidate& candidate) const {
    const bool wants_tensor_cores = layer_.half() && layer_.conv().groups == 1 && !IsThin(layer_.conv());
    return wants_tensor_cores ? candidate.engine.uses_tensor_cores : !candidate.engine.is_fallback;
  }

  // Returns the candidates, likely fastest first. Without timing, the first that works is taken.
  std::vector<Candidate> ListCandidates() {
    std::vector<Candidate> candidates;
    std::vector<ConvProblem> asked;
    const auto ask_cudnn = [&](ConvForm form) {
      const ConvProblem problem = layer_.ProblemFor(form);
      if (std::ranges::count(asked, problem) > 0) return;
      asked.push_back(problem);
      try {
        for (ConvEngine& engine : context_.libraries.ListEngines(problem))
          candidates.push_back({form, std::move(engine)});
      } catch (const Declined& declined) {
        last_refusal_ = declined.what();
      }
    };
    if (IsThin(layer_.conv())) candidates.push_back({ConvForm::kDirectKernel, {.name = "our kernel"}});
    ask_cudnn(ConvForm::kFusedOnViews);
    if (layer_.SuitsTensorCoreKernel())
      candidates.push_back({ConvForm::kTensorCoreKernel, {.name = "our kernel", .uses_tensor_cores = true}});
    for (const ConvForm form : {ConvForm::kFusedOnCopies, ConvForm::kPlainOnViews, ConvForm::kPlainOnCopies})
      ask_cudnn(form);
    return candidates;
  }

  std::optional<Winner> Best(const std::vector<Candidate>& candidates) {
    constexpr int kMostOfEachForm = 4;
    std::array<int, static_cast<size_t>(ConvForm::kCount)> working{};
    int compiled = 0;
    std::optional<Winner> best;
    for (const Candidate& candidate : candidates) {
      int& count = working.at(static_cast<size_t>(candidate.form));
      if (count == kMostOfEachForm) continue;
      if (candidate.engine.needs_compiling && compiled++ >= context_.effort.most_compiled) continue;
      std::optional<Winner> tried = Try(candidate);
      if (!tried) continue;
      if (!context_.effort.times) return tried;
      ++count;
      if (!best || tried->milliseconds < best->milliseconds) best = std::move(tried);
    }
    return best;
  }

  // Returns nullopt, and notes the reason, for a candidate that cannot be planned, cannot run or is wrong.
  std::optional<Winner> Try(const Candidate& candidate) {
    const ConvEngine& engine = candidate.engine;
    try {
      Winner tried = {.call = engine.plan ? engine.plan() : LibraryCall{}};
      if (tried.call.workspace_bytes > context_.most_workspace)
        throw Declined(Format("it needs {} bytes, which is over --workspace", tried.call.workspace_bytes));
      tried.choice = {candidate.form, engine.name + (engine.uses_tensor_cores ? ", tensor cores" : ""),
                      tried.call.serialized};
      tried.milliseconds = CheckAndTime(candidate.form, tried.call);
      return tried;
    } catch (const Declined& declined) {
      last_refusal_ = Format("{}: {}", engine.name, declined.what());
      return std::nullopt;
    }
  }

  double CheckAndTime(ConvForm form, const LibraryCall& call) {
    Stream& stream = context_.stream;
    context_.trial_flag.Reserve(sizeof(int));
    int* has_mismatch = reinterpret_cast<int*>(context_.trial_flag.data());
    *has_mismatch = 0;
    context_.trial_block.Reserve(scratch_);  // Without that much, the model cannot run at all.

    StepWriter layer(context_, scratch_);
    layer_.Write(layer, form, call);
    const std::vector<Action> actions = layer.Take();
    StepWriter around(context_, scratch_);
    try {
      context_.trial_block.Reserve(layer.end());
      char* block = context_.trial_block.data();
      layer_.WriteTrialData(around);
      Enqueue(stream, around.Take(), block);
      Enqueue(stream, actions, block);
      layer_.WriteCheck(around, has_mismatch);
      Enqueue(stream, around.Take(), block);
      stream.Wait();
      if (*has_mismatch != 0) throw Declined("it gave a wrong answer");
      return context_.effort.times ? Time(actions, block) : 0;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInternal) throw;
      stream.Wait();  // Throws again if the GPU itself has faulted, which no other candidate can mend.
      throw Declined(error.what());
    }
  }

  // Times a CUDA graph, since launching a small convolution takes longer than running it.
  double Time(std::span<const Action> actions, char* block) const {
    constexpr int kRuns = 4;
    constexpr int kRounds = 3;
    Stream& stream = context_.stream;
    const std::function<void()> replay = stream.Record([&] {
      for (int run = 0; run < kRuns; ++run) Enqueue(stream, actions, block);
    });
    double least = kInfinity;
    for (int round = 0; round < kRounds; ++round) least = std::min(least, stream.Time(replay));
    return least / kRuns;
  }

  ConvLayer& layer_;
  const ScheduleContext& context_;
  int64_t scratch_;
  std::string last_refusal_ = "each would have to be compiled first";
};

// Empty if the stored choice no longer works.
std::optional<LibraryCall> Restore(const ConvLayer& layer, const ConvChoice& choice, Libraries& libraries) {
  if (choice.form == ConvForm::kTensorCoreKernel && !layer.SuitsTensorCoreKernel()) return std::nullopt;
  try {
    return UsesCudnn(choice.form) ? libraries.LoadConv(layer.ProblemFor(choice.form), choice.plan)
                                  : LibraryCall{};
  } catch (const Declined&) {
    return std::nullopt;
  }
}

}  // namespace

std::string WriteConv(StepWriter& writer, const ConvOp& conv, bool half, std::span<const Place> inputs,
                      const Place& output) {
  ConvLayer layer(conv, half, inputs, output);
  ConvChoices& choices = writer.context().choices;
  const std::string key = layer.Key();
  std::optional<LibraryCall> call;
  if (choices.contains(key)) call = Restore(layer, choices[key], writer.context().libraries);
  if (!call) {
    Winner winner = Contest(layer, writer).Run();
    choices[key] = std::move(winner.choice);
    call = std::move(winner.call);
  }
  const ConvChoice& choice = choices[key];
  layer.Write(writer, choice.form, *call);
  return Format("{}{} ({})", NameOf(choice.form), half ? " fp16" : "", choice.note);
}

}  // namespace assay::cuda
