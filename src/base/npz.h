// The forms of NumPy files that only Assay itself needs. Plain .npz files are in assay/tensor.h.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "assay/tensor.h"

namespace assay {

// Parses an .npz file in memory. `name` stands for the file in error messages.
NamedTensors ParseNpz(std::string_view bytes, const std::string& name);

// The one array of an .npy file.
Tensor ReadNpy(const std::filesystem::path& path);

// Returns an .npy file. Our mark follows the elements, where NumPy ignores it.
std::string EncodeNpy(const Tensor& tensor);

// Writes an .npz file of one tensor and one array of texts, which are UTF-8.
void WriteNpzWithTexts(const std::filesystem::path& path, const std::string& tensor_name,
                       const Tensor& tensor, const std::string& texts_name,
                       std::span<const std::string> texts);

// An array that is too large for memory. `row(i)` returns slice i along the first axis.
struct StreamedArray {
  TensorInfo info;
  std::function<Tensor(int64_t)> row;
};

void WriteStreamedNpz(const std::filesystem::path& path, std::span<const StreamedArray> arrays);

}  // namespace assay
