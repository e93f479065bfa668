// What the writers of this folder share.
#pragma once

#include "assay/result_files.h"

namespace assay {

// Returns the path from `folder` to `file`; or `file` itself, if `folder` is empty or there is no such file.
std::string PathFromFolder(const std::filesystem::path& folder, const std::filesystem::path& file);

// Returns one closed outline along the edges of the mask's pixels, or nothing for an empty mask. Holes and
// separate parts are joined to it by lines of no width, so filling the outline gives the mask again.
std::vector<Point> TraceOutline(const InstanceMask& mask);

}  // namespace assay
