// The parts of a recipe that only a policy has. docs/policies.md describes their keys.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "preprocess/words.h"

namespace assay {

enum class HistoryOrder { kOldestFirst, kNewestFirst };
// What stands for the steps before an episode's first.
enum class HistoryStart { kRepeat, kZeros };
// Whether one step's terms lie side by side, or one term's steps.
enum class HistoryLayout { kByFrame, kByTerm };

constexpr auto WordsFor(HistoryOrder) { return WordList("oldest_first", "newest_first"); }
constexpr auto WordsFor(HistoryStart) { return WordList("repeat", "zeros"); }
constexpr auto WordsFor(HistoryLayout) { return WordList("by_frame", "by_term"); }

// The past steps that an input holds.
struct History {
  int steps = 1;
  HistoryOrder order = HistoryOrder::kOldestFirst;
  HistoryStart start = HistoryStart::kRepeat;
  HistoryLayout layout = HistoryLayout::kByFrame;

  bool operator==(const History&) const = default;
};

// One named part of an observation. The model gets clip(value - offset) * scale.
struct Term {
  std::string name;
  int size = 0;  // For one step. Until bound, 0 is whatever the other terms leave.
  int steps = 1;
  bool is_last_action = false;      // Not the caller's, but the model's own last output.
  bool has_joints = false;          // The caller gives a value for each joint, in the robot's order.
  std::vector<float> offset = {0};  // One number, or one for each value, in the model's order.
  std::vector<float> scale = {1};
  std::optional<std::array<float, 2>> clip;
};

// How the rows of a predicted chunk become actions.
struct Chunking {
  int skip = 0;
  int execute = 1;
  std::optional<float> ensemble;
  bool in_background = false;
  int lead = 0;  // How many steps before it is needed a background chunk starts. 0: as many as can be.
};

struct PolicySettings {
  // For each of the robot's joints, the model's: as a label or a number, and once bound as an index.
  std::vector<std::string> joint_words;
  std::vector<int> joint_order;
  int seed = 0;
};

}  // namespace assay
