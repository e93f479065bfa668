// device.h on HailoRT 4.18 and later. Compiled against their headers, but not yet run on hardware.
//
// It uses InferModel, since a Hailo-10 has no stream API.
#include <algorithm>
#include <future>
#include <hailo/hailort.hpp>
#include <mutex>

#include "backends/hailo/device.h"
#include "base/error.h"

namespace assay::hailo {
namespace {

void Require(hailo_status status, std::string_view doing) {
  if (status == HAILO_SUCCESS) return;
  const char* message = hailo_get_status_message(status);
  ThrowUnavailable("HailoRT cannot {}: {} ({})", doing, std::string_view(message == nullptr ? "" : message),
                   static_cast<int>(status));
}

template <typename T>
T Take(hailort::Expected<T> expected, std::string_view doing) {
  Require(expected.status(), doing);
  return expected.release();
}

// A chip has one owner, so our networks share it, and the last one lets other programs have it again.
std::shared_ptr<hailort::VDevice> SharedDevice() {
  static std::mutex mutex;
  static std::weak_ptr<hailort::VDevice> opened;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<hailort::VDevice> device = opened.lock();
  if (!device) {
    opened = device =
        Take(hailort::VDevice::create(), "open a chip (is there one, with its driver, and free for use?)");
  }
  return device;
}

Stream DescribeStream(const hailort::Hef& hef, const hailo_vstream_info_t& info) {
  const std::string name = info.name;
  if (hailort::HailoRTCommon::is_nms(info))
    ThrowUnsupported("the HEF suppresses boxes itself, in '{}': compile it without NMS", name);
  Stream stream = {.name = name,
                   .shape = {info.shape.height, info.shape.width, info.shape.features},
                   .scale = info.quant_info.qp_scale,
                   .steps = info.format.type == HAILO_FORMAT_TYPE_UINT16 ? UINT16_MAX : UINT8_MAX};
  if (auto names = hef.get_original_names_from_vstream_name(name)) stream.original_names = names.release();
  return stream;
}

Streams DescribeStreams(const hailort::Hef& hef) {
  Streams streams;
  for (const hailo_vstream_info_t& info : Take(hef.get_input_vstream_infos(), "list the HEF's inputs"))
    streams.inputs.push_back(DescribeStream(hef, info));
  for (const hailo_vstream_info_t& info : Take(hef.get_output_vstream_infos(), "list the HEF's outputs"))
    streams.outputs.push_back(DescribeStream(hef, info));
  return streams;
}

class DeviceNetwork final : public Network {
 public:
  explicit DeviceNetwork(std::string_view hef)
      : model_(Take(device_->create_infer_model(hailort::MemoryView::create_const(hef.data(), hef.size())),
                    "read the HEF")) {
    static_cast<Streams&>(*this) = DescribeStreams(model_->hef());
    for (Stream& stream : inputs) stream.frame = NewFrame(Take(model_->input(stream.name), "find an input"));
    for (Stream& stream : outputs)
      stream.frame = NewFrame(Take(model_->output(stream.name), "find an output"));
    configured_ = Take(model_->configure(), "load the HEF onto the chip");
    bindings_ = Take(configured_.create_bindings(), "make bindings");
    for (const Stream& stream : inputs) Bind(Take(bindings_.input(stream.name), "bind an input"), stream);
    for (const Stream& stream : outputs) Bind(Take(bindings_.output(stream.name), "bind an output"), stream);
  }

  // HailoRT's own `run` drops the status of a transfer that fails, and leaves the last answer in the frames.
  bool Run(std::chrono::milliseconds limit) override {
    const hailo_status ready = configured_.wait_for_async_ready(limit);
    if (ready == HAILO_TIMEOUT) return false;
    Require(ready, "reach the chip");
    const auto outcome = std::make_shared<std::promise<hailo_status>>();
    std::future<hailo_status> status = outcome->get_future();
    const auto finish = [outcome](const hailort::AsyncInferCompletionInfo& info) {
      outcome->set_value(info.status);
    };
    Take(configured_.run_async(bindings_, finish), "start the network").detach();
    if (status.wait_for(limit) != std::future_status::ready) return false;
    Require(status.get(), "run the network");
    return true;
  }

 private:
  // With float frames, HailoRT quantises the inputs and dequantises the outputs.
  std::span<float> NewFrame(hailort::InferModel::InferStream given) {
    given.set_format_type(HAILO_FORMAT_TYPE_FLOAT32);
    if (given.format().order == HAILO_FORMAT_ORDER_NCHW || given.format().order == HAILO_FORMAT_ORDER_NHCW)
      given.set_format_order(HAILO_FORMAT_ORDER_NHWC);
    const hailort::BufferPtr& buffer = buffers_.emplace_back(Take(
        hailort::Buffer::create_shared(given.get_frame_size(), hailort::BufferStorageParams::create_dma()),
        "allocate a frame"));
    return {reinterpret_cast<float*>(buffer->data()), buffer->size() / sizeof(float)};
  }

  static void Bind(hailort::ConfiguredInferModel::Bindings::InferStream binding, const Stream& stream) {
    Require(binding.set_buffer({stream.frame.data(), stream.frame.size_bytes()}), "bind a frame");
  }

  // After a time-out the chip may still write to the buffers, so they outlive the configured model.
  std::shared_ptr<hailort::VDevice> device_ = SharedDevice();
  std::vector<hailort::BufferPtr> buffers_;
  std::shared_ptr<hailort::InferModel> model_;
  hailort::ConfiguredInferModel configured_;
  hailort::ConfiguredInferModel::Bindings bindings_;
};

}  // namespace

std::array<int, 2> LibraryVersion() {
  hailo_version_t version{};
  Require(hailo_get_library_version(&version), "tell its version");
  return {static_cast<int>(version.major), static_cast<int>(version.minor)};
}

Streams StreamsOf(std::string_view hef) {
  return DescribeStreams(
      Take(hailort::Hef::create(hailort::MemoryView::create_const(hef.data(), hef.size())), "read the HEF"));
}

std::string ChipArchitecture() {
  const std::shared_ptr<hailort::VDevice> device = SharedDevice();
  const auto chips = Take(device->get_physical_devices(), "list the chips");
  const hailo_device_architecture_t architecture =
      Take(chips.at(0).get().get_architecture(), "identify the chip");
  if (architecture == HAILO_ARCH_HAILO8) return "hailo8";
  if (architecture == HAILO_ARCH_HAILO8L) return "hailo8l";
  if (architecture == HAILO_ARCH_HAILO10H) return "hailo10h";
  return hailort::HailoRTCommon::get_device_arch_str(architecture);
}

std::unique_ptr<Network> OpenNetwork(std::string_view hef) { return std::make_unique<DeviceNetwork>(hef); }

}  // namespace assay::hailo
