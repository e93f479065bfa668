// Engines, pictures and video.
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>

#include "bindings.h"

namespace assay::python {
namespace {

ArrayOut ToArray(Picture picture) {
  const auto kept = std::make_shared<Picture>(std::move(picture));
  const Shape shape = {kept->height, kept->width, ChannelCount(kept->format)};
  return python::ToArray(Tensor(DataType::kUint8, shape, {kept, kept->pixels.data()}));
}

void BindPictures(nb::module_& module) {
  nb::enum_<PixelFormat>(module, "PixelFormat")
      .value("rgb", PixelFormat::kRgb)
      .value("bgr", PixelFormat::kBgr)
      .value("gray", PixelFormat::kGray)
      .value("rgba", PixelFormat::kRgba)
      .value("bgra", PixelFormat::kBgra);
  module.def("read_picture", [](const std::filesystem::path& path) {
    return ToArray(Interruptibly([&] { return ReadPicture(path); }));
  });
  module.def("decode_picture", [](const nb::bytes& file) {
    const std::span bytes(static_cast<const std::byte*>(file.data()), file.size());
    return ToArray(Interruptibly([&] { return DecodePicture(bytes); }));
  });
  module.def("list_pictures", ListPictures);
  module.def("write_picture", [](const std::filesystem::path& path, const Frame& frame) {
    RunInterruptibly([&] { WritePicture(path, ViewOf(frame)); });
  });
  module.def("is_written_by_assay", IsWrittenByAssay);
  module.def("encode_mask", [](const Result& result) {
    const std::string png = EncodeMask(result.mask);
    return nb::bytes(png.data(), png.size());
  });
  module.def("draw", [](const Frame& frame, const Result& result) {
    return ToArray(Interruptibly([&] { return DrawResult(ViewOf(frame), result); }));
  });
}

// Returns the next frame's pixels, index and time, passing over those before the index `first`.
std::optional<std::tuple<ArrayOut, int64_t, double>> ReadFrame(VideoReader& reader, int64_t first) {
  std::optional<assay::Frame> frame;
  RunInterruptibly([&] {
    frame = reader.Next();
    while (frame && frame->index < first) frame = reader.Next();
  });
  if (!frame) return std::nullopt;
  return std::tuple(ToArray(std::move(frame->picture)), frame->index, frame->seconds);
}

void BindVideo(nb::module_& module) {
  nb::class_<VideoReader>(module, "VideoReader")
      .def_static("open",
                  [](const std::filesystem::path& source) {
                    return Interruptibly([&] { return std::make_unique<VideoReader>(source.string()); });
                  })
      .def_prop_ro("name", [](const VideoReader& reader) { return ToText(reader.info().name); })
      .def("read", ReadFrame);
}

std::vector<Result> RunPictures(const Executor& executor, const std::vector<Frame>& frames, int top,
                                std::optional<float> confidence, std::optional<float> iou,
                                const std::vector<int>& classes,
                                std::optional<std::pair<int, float>> tiling) {
  std::vector<PictureView> views;
  views.reserve(frames.size());
  for (const Frame& frame : frames) views.push_back(ViewOf(frame));
  RunOptions options = {.top = top, .confidence = confidence, .iou = iou, .classes = classes};
  if (tiling) options.tiling = {tiling->first, tiling->second};
  return Interruptibly([&] { return executor.Run(views, options, executor.CurrentDemand()); });
}

std::map<std::string, ArrayOut> RunTensors(const Executor& executor,
                                           const std::map<std::string, ArrayIn>& arrays) {
  NamedTensors inputs;
  for (const auto& [name, array] : arrays) inputs[name] = Borrow(array);
  return ToArrays(Interruptibly([&] { return executor.Run(inputs, executor.CurrentDemand()); }));
}

}  // namespace

void BindRunning(nb::module_& module) {
  BindPictures(module);
  BindVideo(module);
  const auto load = [](const std::filesystem::path& path, int threads, nb::handle warn,
                       const std::string& recipe) {
    return std::make_unique<Executor>(
        Interruptibly([&] { return Engine(path, {threads, Listener(warn), recipe}); }),
        /*takes_turns=*/false);
  };
  nb::class_<Executor>(module, "Engine")
      .def_static("load", load)
      .def_prop_ro("info",
                   [](const Executor& executor) -> const EngineInfo& { return executor.engine().info(); })
      .def_prop_ro("threads", [](const Executor& executor) { return executor.engine().threads(); })
      .def("run_pictures", RunPictures, nb::arg("frames"), nb::arg("top"), nb::arg("confidence").none(),
           nb::arg("iou").none(), nb::arg("classes"), nb::arg("tiling").none())
      .def("run_tensors", RunTensors);
}

}  // namespace assay::python
