#include "backends/cuda/action.h"

#include <algorithm>

namespace assay::cuda {
namespace {

GroupKernel::Part PartOf(const Action& action, char* block) {
  GroupKernel::Part part;
  std::visit(
      [&]<typename Body>(const Body& body) {
        if constexpr (std::is_constructible_v<GroupKernel::Part, Body>) part = GroupKernel::Part(body);
      },
      action.kernel(block));
  part.count = action.count;
  part.warps = action.warps_in_group;
  return part;
}

Action GroupOf(const std::vector<Action>& members) {
  if (members.size() == 1) return members[0];
  Action group = {[members](char* block) {
    GroupKernel kernel;
    for (size_t i = 0; i < members.size(); ++i) kernel.parts[i] = PartOf(members[i], block);
    return kernel;
  }};
  for (const Action& member : members) group.count += member.warps_in_group;
  return group;
}

}  // namespace

void Enqueue(Stream& stream, std::span<const Action> actions, char* block) {
  for (const Action& action : actions)
    action.kernel ? stream.Launch(action.kernel(block), action.count) : action.library_call(block);
}

std::vector<Action> Grouped(std::span<const Action> actions) {
  // A larger kernel takes far longer than a launch, and alone it needs fewer registers.
  constexpr uint32_t kMostWarps = 1U << 18;
  std::vector<Action> launches;
  std::vector<std::vector<Action>> groups;
  for (const Action& action : actions) {
    if (action.warps_in_group == 0 || action.warps_in_group > kMostWarps) {
      launches.push_back(action);
      continue;
    }
    if (groups.empty() || groups.back().size() == GroupKernel::kMostParts) groups.emplace_back();
    groups.back().push_back(action);
  }
  for (const std::vector<Action>& members : groups) launches.push_back(GroupOf(members));
  return launches;
}

}  // namespace assay::cuda
