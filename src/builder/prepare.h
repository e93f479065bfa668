// From a model's files and the user's options to a subject for the back ends and the gate.
#pragma once

#include "assay/build.h"
#include "verify/subject.h"

namespace assay {

// Throws on bad input, and on a size that the graph cannot honour.
Subject PrepareSubject(const std::filesystem::path& model, const BuildOptions& options);

// What is wrong, if the graph cannot take some batch size of the profile.
std::optional<std::string> FindFrozenBatch(const Subject& subject);

}  // namespace assay
