#include "backends/hailo/streams.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "passes/quantization.h"

namespace assay::hailo {
namespace {

// Axes of length 1 do not change the order of the elements.
Shape Squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

// Matches by a stream's original ONNX name in preference to the name that the compiler generated.
std::vector<const Stream*> Carriers(std::span<const Stream> streams, const StreamInfo& info) {
  std::vector<const Stream*> remembering;
  std::vector<const Stream*> named;
  for (const Stream& stream : streams) {
    if (std::ranges::count(stream.original_names, info.node) > 0) remembering.push_back(&stream);
    if (stream.name == info.stream || (info.stream.empty() && streams.size() == 1)) named.push_back(&stream);
  }
  return remembering.size() == 1 ? remembering : named;
}

}  // namespace

Link::Link(StreamInfo info, Shape shape, Stream stream)
    : info_(std::move(info)), shape_(std::move(shape)), stream_(std::move(stream)) {
  const Shape theirs(stream_.shape.begin(), stream_.shape.end());
  Shape turned = shape_;
  if (turned.size() > 2) std::rotate(turned.begin() + 1, turned.begin() + 2, turned.end());
  const bool fits_turned = turned.size() > 2 && Squeezed(turned) == Squeezed(theirs);
  const bool fits_straight = Squeezed(shape_) == Squeezed(theirs);
  if ((!fits_turned && !fits_straight) ||
      (!stream_.frame.empty() && std::ssize(stream_.frame) != ElementCount(shape_))) {
    ThrowInvalid(
        "'{}' has the shape {}, but the HEF's '{}' has {}: the HEF is from another model or size; compile "
        "the prepared model again",
        info_.tensor, ToString(shape_), stream_.name, ToString(theirs));
  }
  if (fits_turned && (info_.is_channels_first || !fits_straight)) planes_ = shape_[1];
}

void Link::Send(std::span<const float> sample) const {
  const int64_t pixels = std::ssize(sample) / planes_;
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    for (int64_t plane = 0; plane < planes_; ++plane)
      stream_.frame[(pixel * planes_) + plane] = sample[(plane * pixels) + pixel];
  }
}

void Link::Receive(std::span<float> sample) const {
  const int64_t pixels = std::ssize(sample) / planes_;
  for (int64_t plane = 0; plane < planes_; ++plane) {
    for (int64_t pixel = 0; pixel < pixels; ++pixel)
      sample[(plane * pixels) + pixel] = stream_.frame[(pixel * planes_) + plane];
  }
}

// The compiler clips outliers and equalises scales, so only a large difference is a fault.
std::optional<StreamFault> Link::Audit(bool is_output) const {
  constexpr double kGross = 8;
  const double needed = QuantParamsFor(info_.range).scale;
  const double span = UINT8_MAX * needed;
  if (info_.range[0] == info_.range[1]) return std::nullopt;
  if (is_output && stream_.scale == 0) {
    return StreamFault{info_.tensor,
                       Format("'{}' ({}) has a scale for each feature, which HailoRT does not report",
                              info_.tensor, stream_.name),
                       /*is_fault=*/false};
  }
  const std::string start =
      Format("'{}' ({}) has a scale of {:.6g} in the HEF, where its range of {:.3g} to {:.3g} needs {:.3g}",
             info_.tensor, stream_.name, stream_.scale, info_.range[0], info_.range[1], needed);
  if (!(stream_.scale <= kGross * needed)) {
    return StreamFault{info_.tensor, Format("{}, so it gets {:.0f} of 256 levels. The compiler has widened "
                                            "it to match a far larger tensor, or had another calibration set",
                                            start, 1 + (span / stream_.scale))};
  }
  if (static_cast<double>(stream_.scale) * stream_.steps * kGross >= span) return std::nullopt;
  return StreamFault{
      info_.tensor,
      Format("{}, so most of that is clipped. Compile it with the prepared calibration set", start)};
}

std::vector<Link> LinkByName(std::span<const StreamInfo> wanted, std::span<const Shape> shapes,
                             std::span<const Stream> streams) {
  std::vector<std::string> names;
  for (const Stream& stream : streams) names.push_back(stream.name);
  std::vector<Link> links;
  std::set<std::string> taken;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const StreamInfo& info = wanted[i];
    const std::vector<const Stream*> carriers = Carriers(streams, info);
    if (carriers.size() != 1 || !taken.insert(carriers[0]->name).second) {
      ThrowInvalid(
          "the HEF has no stream of its own for '{}' ({}), only {}: compile the prepared model again",
          info.tensor, info.stream.empty() ? info.node : info.stream, QuotedList(names));
    }
    links.emplace_back(info, shapes[i], *carriers[0]);
  }
  std::erase_if(names, [&](const std::string& name) { return taken.contains(name); });
  if (!names.empty())
    ThrowInvalid(
        "the HEF has {}, which the model lacks, so it is from another model; compile the prepared model "
        "again",
        QuotedList(names));
  return links;
}

}  // namespace assay::hailo
