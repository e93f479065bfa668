// A picture in, and out what `assay run --json` prints, with files as data URLs in place of paths.
#pragma once

#include "server/batcher.h"
#include "server/message.h"

namespace assay::server {

// The request's query may have top, confidence, iou and overlay. The file must outlive the task.
PictureTask TaskFor(std::string_view file, const Request& request, const EngineInfo& engine);

// For a request whose body is the picture.
PictureTask TaskForBody(const Request& request, const EngineInfo& engine);

}  // namespace assay::server
