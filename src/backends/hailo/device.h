// The back end's interface to a Hailo chip. hailort.cc implements it as a thin wrapper of HailoRT.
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
  int steps = 255;         // The stream's greatest quantised value minus its least.
  std::span<float> frame;  // One sample, with the features last. Empty until the HEF is on a chip.
};

// A network's input and output streams, in arbitrary order.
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

  // Reads the inputs' frames and writes the outputs' frames. Returns false on a time-out.
  virtual bool Run(std::chrono::milliseconds limit) = 0;
};

// Returns HailoRT's major and minor version.
std::array<int, 2> LibraryVersion();

// Returns the streams of a HEF. Needs no chip.
Streams StreamsOf(std::string_view hef);

// Returns a name such as "hailo8l". Throws, saying why, if no chip is available.
std::string ChipArchitecture();

std::unique_ptr<Network> OpenNetwork(std::string_view hef);

}  // namespace assay::hailo
