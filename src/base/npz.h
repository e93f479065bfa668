// .npz files that are held in memory. Those on disk are in assay/tensor.h.
#pragma once

#include <string>
#include <string_view>

#include "assay/tensor.h"

namespace assay {

// Messages call the bytes `name`.
NamedTensors ParseNpz(std::string_view bytes, const std::string& name);

}  // namespace assay
