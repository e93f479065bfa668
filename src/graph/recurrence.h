// The forms of ONNX's LSTM and GRU that our own back ends run.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.h"

namespace assay {

struct Recurrence {
  // The positions of the operands that are read at run time. Either state may be omitted, and is then zero.
  static constexpr size_t kSequence = 0;
  static constexpr size_t kInitialHidden = 5;
  static constexpr size_t kInitialCell = 6;

  // The gates are in ONNX's order: input, output, forget and cell; or update, reset and candidate.
  struct Direction {
    bool is_reversed = false;
    Tensor input_weights;   // [gates * hidden_size, input size]
    Tensor hidden_weights;  // [gates * hidden_size, hidden_size]
    Tensor input_bias;      // [gates * hidden_size], zeros if the node has none.
    Tensor hidden_bias;
  };

  bool is_lstm = false;
  bool linear_before_reset = false;  // A GRU's reset gate scales the product with the state, not the state.
  int64_t steps = 0;
  int64_t batch = 0;
  int64_t hidden_size = 0;
  std::vector<Direction> directions;
};

// Whether the node is an LSTM or a GRU.
bool IsRecurrent(const Node& node);

// Needs fixed shapes. Throws kUnsupported, with the reason, for a form that Recurrence cannot describe.
Recurrence ReadRecurrence(const Graph& graph, const Node& node);

}  // namespace assay
