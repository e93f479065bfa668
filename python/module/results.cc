// What makes results values: their state for pickling and comparing, choosing among their boxes, and saving.
#include <nanobind/stl/tuple.h>

#include <cstring>

#include "bindings.h"

namespace assay::python {
namespace {

template <typename Elements>
nb::bytes PackedBytes(const Elements& elements) {
  const auto bytes = std::as_bytes(std::span(elements));
  return nb::bytes(bytes.data(), bytes.size());
}

template <typename Element>
std::vector<Element> Unpacked(const nb::bytes& bytes) {
  std::vector<Element> elements(bytes.size() / sizeof(Element));
  if (!elements.empty()) std::memcpy(elements.data(), bytes.data(), elements.size() * sizeof(Element));
  return elements;
}

// A state is a tuple of plain values. Users keep pickles, so a state only ever gains fields at its end.
using ClassState = std::tuple<int, std::string, float>;
ClassState StateOf(const ClassScore& one) { return {one.index, one.label, one.score}; }
ClassScore FromState(const ClassState& state) { return std::make_from_tuple<ClassScore>(state); }

using TransformState = std::tuple<int, int, int, int, double, double, double, double>;
TransformState StateOf(const Transform& one) {
  return {one.picture_width, one.picture_height, one.network_width, one.network_height,
          one.scale_x,       one.scale_y,        one.offset_x,      one.offset_y};
}
Transform FromState(const TransformState& state) { return std::make_from_tuple<Transform>(state); }

using BoxState = std::tuple<int, std::string, float, std::array<float, 4>, int, int, nb::bytes, nb::bytes,
                            nb::bytes, std::optional<int>, nb::bytes>;
BoxState StateOf(const Box& box) {
  const std::vector<RotatedBox> rotated = box.rotated ? std::vector{*box.rotated} : std::vector<RotatedBox>();
  return {box.index,
          box.label,
          box.score,
          box.xyxy,
          box.mask.width,
          box.mask.height,
          PackedBytes(box.mask.runs),
          PackedBytes(box.keypoints),
          PackedBytes(rotated),
          box.track,
          PackedBytes(box.trail)};
}
Box FromState(const BoxState& state) {
  const auto& [index, label, score, xyxy, width, height, runs, keypoints, rotated, track, trail] = state;
  const std::vector<RotatedBox> turned = Unpacked<RotatedBox>(rotated);
  return {index,
          label,
          score,
          xyxy,
          {width, height, Unpacked<uint32_t>(runs)},
          Unpacked<Keypoint>(keypoints),
          turned.empty() ? std::nullopt : std::optional(turned[0]),
          track,
          Unpacked<Point>(trail)};
}

using MapState = std::tuple<int, int, int, nb::bytes>;
using TensorStates = std::map<std::string, std::tuple<int, Shape, nb::bytes>>;
using ResultState = std::tuple<int, std::vector<ClassScore>, std::vector<Box>, MapState, TensorStates,
                               Transform, MapState, nb::bytes>;
ResultState StateOf(const Result& result) {
  TensorStates tensors;
  for (const auto& [name, tensor] : result.tensors)
    tensors.emplace(name,
                    std::tuple(static_cast<int>(tensor.type()), tensor.shape(), PackedBytes(tensor.bytes())));
  const Mask& mask = result.mask;
  const DepthMap& depth = result.depth;
  return {static_cast<int>(result.task),
          result.classes,
          result.boxes,
          MapState(mask.width, mask.height, mask.class_count, PackedBytes(mask.classes)),
          tensors,
          result.transform,
          MapState(depth.width, depth.height, depth.is_inverse ? 1 : 0, PackedBytes(depth.values)),
          PackedBytes(result.embedding)};
}

template <typename Element>
std::vector<Element> PixelsInState(const MapState& state) {
  std::vector<Element> pixels = Unpacked<Element>(std::get<nb::bytes>(state));
  if (std::ssize(pixels) != ElementCount({std::get<0>(state), std::get<1>(state)}))
    throw Error(ErrorKind::kInvalid, "the pickled result is damaged: its pixels do not fill its size");
  return pixels;
}

Result FromState(const ResultState& state) {
  const auto& [task, classes, boxes, mask, tensors, transform, depth, embedding] = state;
  Result result = {
      .task = static_cast<Task>(task),
      .classes = classes,
      .boxes = boxes,
      .mask = {std::get<0>(mask), std::get<1>(mask), std::get<2>(mask), PixelsInState<uint8_t>(mask)},
      .transform = transform,
      .depth = {std::get<0>(depth), std::get<1>(depth), std::get<2>(depth) != 0, PixelsInState<float>(depth)},
      .embedding = Unpacked<float>(embedding)};
  for (const auto& [name, tensor] : tensors) {
    const auto& [type, shape, bytes] = tensor;
    result.tensors[name] = Tensor::FromBytes(static_cast<DataType>(type), shape,
                                             {static_cast<const std::byte*>(bytes.data()), bytes.size()});
  }
  return result;
}

// Lets a bound class be pickled, copied, compared and hashed. `key` returns the fields to hash.
template <typename Value, typename Key>
nb::class_<Value> MakeValue(Key key) {
  using State = decltype(StateOf(std::declval<Value>()));
  auto type = nb::borrow<nb::class_<Value>>(nb::type<Value>());
  type.def("__getstate__", [](const Value& value) { return nb::cast(StateOf(value)); })
      .def("__setstate__",
           [](Value& value, const nb::object& state) {
             new (&value) Value(FromState(nb::cast<State>(state)));
           })
      // Without this, pickle's two oldest protocols would not use the state.
      .def("__reduce__",
           [](nb::handle self) -> nb::tuple {
             return nb::make_tuple(nb::module_::import_("copyreg").attr("__newobj__"),
                                   nb::make_tuple(self.type()), self.attr("__getstate__")());
           })
      .def(
          "__eq__",
          [](const Value& a, const Value& b) { return nb::cast(StateOf(a)).equal(nb::cast(StateOf(b))); },
          nb::is_operator(), nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__hash__", [key](const Value& value) { return nb::hash(key(value)); });
  return type;
}

using SourcedResults = std::vector<std::tuple<std::filesystem::path, std::optional<int64_t>, const Result*>>;

std::vector<NamedResult> Named(const SourcedResults& results) {
  std::vector<NamedResult> named;
  for (const auto& [file, frame, result] : results) named.push_back({file, frame, *result});
  return named;
}

void BindResultFiles(nb::module_& module) {
  const auto bytes = [](const std::string& text) { return PackedBytes(text); };
  module.def("format_yolo",
             [=](const Result& result, bool with_scores) { return bytes(FormatYolo(result, with_scores)); });
  module.def("format_coco", [=](const SourcedResults& results, const std::vector<std::string>& labels,
                                const std::filesystem::path& folder) {
    return bytes(FormatCoco(Named(results), labels, folder));
  });
  module.def("format_csv", [=](const SourcedResults& results, const std::filesystem::path& folder) {
    return bytes(FormatCsv(Named(results), folder));
  });
  nb::class_<ResultFileWriter>(module, "ResultFileWriter")
      .def(nb::init<>())
      .def("check", &ResultFileWriter::Check)
      .def("write", [](ResultFileWriter& writer, const std::filesystem::path& path, const nb::bytes& text) {
        writer.Write(path, {text.c_str(), text.size()});
      });
}

}  // namespace

void BindResults(nb::module_& module) {
  MakeValue<ClassScore>([](const ClassScore& one) { return nb::make_tuple(one.index, one.score); });
  MakeValue<Box>([](const Box& box) { return nb::make_tuple(box.index, box.score, box.xyxy[0]); });
  MakeValue<Transform>([](const Transform& transform) { return nb::cast(StateOf(transform)); });
  // A result's boxes may change, as when it is tracked, and its hash must not.
  MakeValue<Result>([](const Result& result) { return nb::cast(StateOf(result.transform)); })
      .def(
          "__init__", [](Result* self, Result& other) { new (self) Result(std::move(other)); },
          "Takes the contents of another result, which is left empty.")
      .def_prop_ro(
          "has_classes", [](const Result& result) { return TraitsOf(result.task).has_classes; },
          "Whether its task scores classes for the whole picture.");
  module.def("share_result", [](const Result& result) { return result; });
  module.def("without_tensors", [](Result result) {
    result.tensors.clear();
    return result;
  });
  module.def("set_boxes", [](Result& result, std::vector<Box> boxes) { result.boxes = std::move(boxes); });
  module.def("set_classes",
             [](Result& result, std::vector<ClassScore> classes) { result.classes = std::move(classes); });
  BindResultFiles(module);
}

}  // namespace assay::python
