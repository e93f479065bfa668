// Optimal assignment in a sparse bipartite graph.
#pragma once

#include <span>
#include <vector>

namespace assay {

// A column that a row may take, and what that is worth.
struct Pairing {
  int column = 0;
  double gain = 0;
};

inline constexpr int kUnassigned = -1;

// Returns each row's column, or kUnassigned, so that no column is taken twice and the sum of the gains is the
// greatest possible. A row's search visits only the rows that compete with it, so far-apart objects cost
// linear time.
std::vector<int> AssignOptimally(std::span<const std::vector<Pairing>> rows, int columns);

}  // namespace assay
