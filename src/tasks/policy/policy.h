// The policy task: its one named output is an action, and src/policy runs it in a control loop.
//
// Binding gives every input a feed: the caller gives any that the recipe leaves out. The action's lists, and
// a history's resting action, get a number for each joint.
#pragma once

#include "tasks/task.h"

namespace assay {

TaskParts PolicyTask();

}  // namespace assay
