// From observations, and all that a policy remembers, to the model's inputs.
#pragma once

#include "policy/interface.h"
#include "policy/state.h"

namespace assay {

// A step calls Read, then Write if it runs the model, and then Commit. Only Commit, TakeOutputs and Reset
// change what is remembered, and only Write touches the model's inputs. Only the constructor allocates.
class PolicyInputs {
 public:
  // All arguments must outlive it. With a split, `model` is its head.
  PolicyInputs(const Recipe& bound, const PolicyInterface& interface, const FrameSplit* split, int seed,
               TensorBinding& model);

  // Throws, naming the cause, unless the observation is whole and finite.
  void Read(const Observation& observation);
  void Write();
  // Throws unless the states that the model gave are finite.
  void CheckOutputs() const;
  // Keeps those states for the next run, which also gets other noise.
  void TakeOutputs();
  // Both are in the model's order: `row` as the model gave it, and `action` as the robot gets it.
  void Commit(std::span<const float> row, std::span<const float> action);
  void Reset(std::span<const float> resting);

 private:
  // A whole input that the caller gives, or one term of it.
  struct Part {
    const InputRecipe* input;
    const Term* term;         // Null for a whole input.
    const TensorInfo* given;  // Null for the last action.
    Ring ring;
  };

  // A state, or noise.
  struct Supplied {
    const TensorInfo* tensor;
    std::span<float> place;
    std::span<const float> output;  // Empty for noise.
    std::vector<float> kept;
    std::span<const float> given;  // By the caller, for this step alone.
  };

  void AddObservation(const std::string& name, const InputRecipe& input, std::span<float> place);
  void RequireNames(const Observation& observation) const;
  static void ReadTensor(std::span<const float> values, Part& part);
  void ReadTerm(std::span<const float> values, Part& part) const;
  void InModelOrder(std::span<const float> values, std::span<float> target) const;

  const Recipe& recipe_;
  const PolicyInterface& interface_;
  std::vector<FrameWindow> windows_;  // In the order of the cameras.
  std::vector<ActionHistory> histories_;
  std::vector<Part> parts_;
  std::vector<Supplied> supplied_;
  std::vector<float> last_row_;
  std::vector<float> executed_;      // In the model's order.
  std::vector<float> executed_row_;  // And in its units.
  std::vector<float> resting_;
  uint64_t seed_;
  uint64_t runs_ = 0;
  std::shared_ptr<void> scratch_;
};

}  // namespace assay
