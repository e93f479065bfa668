// What `assay run` shows while it works: a table of results, row by row.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cli/console.h"
#include "cli/run.h"

namespace assay::cli {

class RunTable {
 public:
  RunTable(std::span<const Job> jobs, std::vector<std::string> labels);

  // The heading comes with the first result.
  void Print(const Job& job, const Outcome& outcome);

 private:
  Table table_{"lrrl"};
  std::vector<std::string> labels_;
  bool has_heading_ = false;
};

}  // namespace assay::cli
