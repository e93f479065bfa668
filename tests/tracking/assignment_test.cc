#include "tracking/assignment.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace assay {
namespace {

double BestByTryingAll(std::span<const std::vector<Pairing>> rows, unsigned taken) {
  if (rows.empty()) return 0;
  double best = BestByTryingAll(rows.subspan(1), taken);
  for (const auto& [column, gain] : rows[0]) {
    const unsigned bit = 1U << column;
    if ((taken & bit) == 0) best = std::max(best, gain + BestByTryingAll(rows.subspan(1), taken | bit));
  }
  return best;
}

TEST(AssignmentTest, EqualsTheBestOfAllAssignments) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const auto columns = static_cast<int>(random() % 7);
    const unsigned levels = round % 2 == 0 ? 3 : 1000;  // Few levels make many ties.
    std::vector<std::vector<Pairing>> rows(random() % 7);
    for (std::vector<Pairing>& row : rows) {
      for (int column = 0; column < columns; ++column) {
        if (random() % 3 > 0) row.push_back({column, static_cast<double>(1 + (random() % levels)) / levels});
      }
    }
    const std::vector<int> assigned = AssignOptimally(rows, columns);
    double total = 0;
    for (size_t row = 0; row < rows.size(); ++row) {
      if (assigned[row] == kUnassigned) continue;
      ASSERT_EQ(std::ranges::count(assigned, assigned[row]), 1);
      const auto pairing = std::ranges::find(rows[row], assigned[row], &Pairing::column);
      ASSERT_NE(pairing, rows[row].end());
      total += pairing->gain;
    }
    ASSERT_NEAR(total, BestByTryingAll(rows, 0), 1e-9) << round;
  }
}

}  // namespace
}  // namespace assay
