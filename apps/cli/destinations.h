// Choosing the files that `assay run` writes. No two are the same, and none is an input.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "cli/run.h"

namespace assay::cli {

// Whether -o names a file, by its extension, and not a folder.
bool NamesFile(const std::filesystem::path& output);

// `output` is a folder, or for one job a file, told by its extension. Nothing is created yet.
void ChooseDestinations(std::span<Job> jobs, TaskTraits traits, const std::filesystem::path& output,
                        const std::filesystem::path& engine);

// Returns the one file for all pictures' embeddings, or an empty path if `output` is empty or names a
// picture.
std::filesystem::path ChooseEmbeddingsFile(const std::filesystem::path& output);

// Masks, depth maps and tensors do not fit in a line of JSON, so without -o they go to a new temporary
// folder, which is left for the caller. For other results this does nothing.
void ChooseTemporaryDestinations(std::span<Job> jobs, TaskTraits traits);

struct VideoDestination {
  std::filesystem::path video;   // With the results drawn on it.
  std::filesystem::path frames;  // A folder for each frame's mask or tensors.

  Destination OfFrame(int64_t index, TaskTraits traits) const;
  // Those of a longer video would otherwise pass for this one's.
  void RemoveEarlierFrames() const;
};

// `output` is a folder, or for one job a video file, or empty.
std::vector<VideoDestination> ChooseVideoDestinations(std::span<Job> jobs, TaskTraits traits,
                                                      const std::filesystem::path& output,
                                                      const std::filesystem::path& engine, bool json);

// Returns a file for each name's tracks. `mot` is a folder, or for one name a .txt file, or empty for no
// files. Throws if one is there and is not ours.
std::vector<std::filesystem::path> ChooseTrackFiles(std::span<const std::filesystem::path> names,
                                                    const std::filesystem::path& mot);

std::string LowerExtension(const std::filesystem::path& path);

// Absolute and without links, so that two spellings of one file compare equal. It need not exist.
std::filesystem::path RealPath(const std::filesystem::path& path);

}  // namespace assay::cli
