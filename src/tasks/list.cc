// Finding a task's parts in list.inc.
#include "base/error.h"
#include "tasks/task.h"

namespace assay {

#define ASSAY_TASK(name, parts) TaskParts parts();
#include "tasks/list.inc"
#undef ASSAY_TASK

namespace {

struct ListedTask {
  std::string_view name;
  TaskParts parts;
};

const std::vector<ListedTask>& AllTasks() {
  static const std::vector<ListedTask> kTasks = {
#define ASSAY_TASK(name, parts) {name, (parts)()},
#include "tasks/list.inc"
#undef ASSAY_TASK
  };
  return kTasks;
}

const ListedTask& Find(Task task) {
  const auto index = static_cast<size_t>(task);
  if (index >= AllTasks().size()) ThrowInvalid("there is no task with the number {}", index);
  return AllTasks()[index];
}

}  // namespace

std::vector<std::string> TaskNames() {
  std::vector<std::string> names;
  for (const ListedTask& task : AllTasks()) names.emplace_back(task.name);
  return names;
}

std::string_view NameOf(Task task) { return Find(task).name; }
TaskTraits TraitsOf(Task task) { return RunnerOf(task).traits(); }
const TaskRunner& RunnerOf(Task task) { return *Find(task).parts.runner; }
const TaskScorer* ScorerOf(const Recipe* recipe) {
  return recipe == nullptr ? nullptr : Find(recipe->task).parts.scorer.get();
}

}  // namespace assay
