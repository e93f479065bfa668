// Changes that keep a file well formed, and so reach the code behind its parser.
#pragma once

#include <random>
#include <string>

namespace assay {

// Both return false, and change nothing, if the bytes are not of their format.
bool MutateOnnx(std::string& bytes, std::mt19937& random);
bool MutateJson(std::string& bytes, std::mt19937& random);

}  // namespace assay
