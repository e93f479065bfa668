// All that the back end needs of a Hailo chip. hailort.cc implements it, and decides nothing.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace assay::hailo {

struct Stream {
  std::string name;
  std::vector<std::string> original_names;  // Of the ONNX nodes that it was made from.
  std::array<int64_t, 3> shape{};           // Height, width, features.
  float scale = 0;         // 0 for an output with a scale for each feature, which HailoRT does not report.
  int steps = 255;         // Between its least and its greatest level.
  std::span<float> frame;  // One sample, with the features last. Empty until the HEF is on a chip.
};

// In no order that means anything.
struct Streams {
  std::vector<Stream> inputs;
  std::vector<Stream> outputs;
};

// For one thread at a time.
class Network : public Streams {
 public:
  Network() = default;
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  virtual ~Network() = default;

  // From the inputs' frames to the outputs'. False if the time ran out.
  virtual bool Run(std::chrono::milliseconds limit) = 0;
};

// HailoRT's, major and minor.
std::array<int, 2> LibraryVersion();

// Needs no chip.
Streams StreamsOf(std::string_view hef);

// Such as "hailo8l". Throws, saying why, if there is no chip to be had.
std::string ChipArchitecture();

std::unique_ptr<Network> OpenNetwork(std::string_view hef);

}  // namespace assay::hailo
