// Replaying and scoring a policy on a LeRobot data set.
//
// A Python process with pyarrow, and PyAV for videos, converts one episode at a time in a temporary folder.
// `python` names it as CheckpointOptions::python does. Build and Verify take such a data set as `samples`.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "assay/eval.h"
#include "assay/policy.h"

namespace assay {

// Whether it is a folder with a meta/info.json that gives the version of LeRobot's format.
bool IsLeRobotDataSet(const std::filesystem::path& path);

struct LeRobotEpisode {
  int64_t index = 0;
  std::filesystem::path name;    // For messages: DATA_SET/episode_000012, which is no file.
  std::filesystem::path folder;  // As Evaluate takes it.
  EpisodeFiles files;            // As ReplayEpisode takes them.
};

// Calls `take` for each episode, in order. Its files are removed when `take` returns. Throws if the data set
// lacks a camera or a tensor that the policy takes.
void ForEachLeRobotEpisode(const Policy& policy, const std::filesystem::path& data_set,
                           const std::function<void(const LeRobotEpisode&)>& take,
                           const std::string& python = {});

// Returns what Evaluate would for a folder of the same episodes.
EvalReport EvaluateOnLeRobot(const Engine& engine, const std::filesystem::path& data_set,
                             const std::string& python = {});

}  // namespace assay
