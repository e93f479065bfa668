// The read-only values that Assay returns.
#include "bindings.h"

namespace assay::python {
namespace {

// "Box(index=0, label='person', ...)", from the fields that are named.
template <typename Class>
void AddRepr(Class& type, std::vector<const char*> fields) {
  type.def("__repr__", [fields = std::move(fields)](nb::handle self) {
    nb::list parts;
    for (const char* field : fields) parts.append(nb::str("{}={!r}").format(field, self.attr(field)));
    return nb::str("{}({})").format(self.type().attr("__name__"), nb::str(", ").attr("join")(parts));
  });
}

nb::typed<nb::tuple, int, nb::ellipsis> ToTuple(const Shape& shape) {
  nb::tuple tuple(nb::cast(shape));
  return nb::borrow<nb::typed<nb::tuple, int, nb::ellipsis>>(tuple);
}

void BindVerdict(nb::module_& module) {
  AddRepr(nb::class_<Check>(module, "Check")
              .def_ro("name", &Check::name)
              .def_prop_ro(
                  "status", [](const Check& check) { return NameOf(check.status); },
                  "pass, warn, fail or skipped.")
              .def_prop_ro("message", [](const Check& check) { return ToText(check.message); }),
          {"name", "status", "message"});
  AddRepr(
      nb::class_<Sensitivity>(module, "Sensitivity", "How far changing one input alone moves the outputs.")
          .def_prop_ro("input", [](const Sensitivity& entry) { return ToText(entry.input); })
          .def_ro("model", &Sensitivity::model)
          .def_ro("engine", &Sensitivity::engine),
      {"input", "model", "engine"});
  AddRepr(nb::class_<Verdict>(module, "Verdict", "What the gate found. It is true if no check failed.")
              .def_prop_ro("passed", &Verdict::passed)
              .def("__bool__", &Verdict::passed)
              .def_ro("checks", &Verdict::checks, nb::rv_policy::copy)
              .def_ro("sensitivity", &Verdict::sensitivity, nb::rv_policy::copy)
              .def_ro("allowed", &Verdict::allowed)
              .def_ro("target", &Verdict::target),
          {"passed", "checks"});
}

void BindEngineInfo(nb::module_& module) {
  AddRepr(
      nb::class_<TensorInfo>(module, "TensorInfo")
          .def_ro("name", &TensorInfo::name)
          .def_prop_ro("dtype", [](const TensorInfo& info) { return NameOf(info.type); })
          .def_prop_ro(
              "shape", [](const TensorInfo& info) { return ToTuple(info.shape); }, "-1 is a dynamic batch."),
      {"name", "dtype", "shape"});
  AddRepr(nb::class_<EngineInfo>(module, "EngineInfo")
              .def_prop_ro("model", [](const EngineInfo& info) { return ToText(info.model); })
              .def_ro("precision", &EngineInfo::precision)
              .def_ro("backend", &EngineInfo::backend)
              .def_ro("backend_reason", &EngineInfo::backend_reason)
              .def_prop_ro("batch",
                           [](const EngineInfo& info) {
                             return std::array{info.batch.min, info.batch.opt, info.batch.max};
                           })
              .def_ro("inputs", &EngineInfo::inputs, nb::rv_policy::copy)
              .def_ro("outputs", &EngineInfo::outputs, nb::rv_policy::copy)
              .def_prop_ro("task",
                           [](const EngineInfo& info) {
                             return info.task ? std::optional(NameOf(*info.task)) : std::nullopt;
                           })
              .def_prop_ro(
                  "sizes",
                  [](const EngineInfo& info) {
                    std::vector<std::pair<int, int>> sizes;
                    for (const SizeInfo& one : info.sizes)
                      sizes.emplace_back(one.size.height, one.size.width);
                    return sizes;
                  },
                  "Each (height, width), if there are several.")
              .def_ro("labels", &EngineInfo::labels)
              .def_ro("recipe", &EngineInfo::recipe, "As TOML.")
              .def_ro("verdict", &EngineInfo::verdict),
          {"model", "backend", "precision", "task", "batch", "inputs", "outputs"});
}

std::optional<ArrayOut> MaskOf(const Box& box) {
  if (box.mask.runs.empty()) return std::nullopt;
  const auto pixels = std::make_shared<std::vector<uint8_t>>(PixelsOf(box.mask));
  return python::ToArray(
      Tensor(DataType::kBool, {box.mask.height, box.mask.width}, {pixels, pixels->data()}));
}

std::optional<nb::dict> RleOf(const Box& box) {
  if (box.mask.runs.empty()) return std::nullopt;
  nb::dict rle;
  rle["size"] = std::array{box.mask.height, box.mask.width};
  rle["counts"] = EncodeRuns(box.mask);
  return rle;
}

std::optional<ArrayOut> KeypointsOf(const Box& box) {
  if (box.keypoints.empty()) return std::nullopt;
  return python::ToArray(Tensor::FromBytes(DataType::kFloat32, {std::ssize(box.keypoints), 3},
                                           std::as_bytes(std::span(box.keypoints))));
}

std::optional<std::array<float, 5>> XywhrOf(const Box& box) {
  if (!box.rotated) return std::nullopt;
  const auto [x, y, width, height, angle] = *box.rotated;
  return std::array{x, y, width, height, angle};
}

using FloatArray = nb::ndarray<nb::numpy, float>;

std::optional<FloatArray> DepthOf(Result& result) {
  if (!TraitsOf(result.task).has_depth) return std::nullopt;
  return FloatArray(result.depth.values.data(),
                    {static_cast<size_t>(result.depth.height), static_cast<size_t>(result.depth.width)},
                    nb::find(result));
}

std::optional<FloatArray> EmbeddingOf(Result& result) {
  if (!TraitsOf(result.task).has_embedding) return std::nullopt;
  return FloatArray(result.embedding.data(), {result.embedding.size()}, nb::find(result));
}

void BindResult(nb::module_& module) {
  AddRepr(nb::class_<ClassScore>(module, "ClassScore")
              .def_ro("index", &ClassScore::index)
              .def_ro("label", &ClassScore::label)
              .def_ro("score", &ClassScore::score),
          {"index", "label", "score"});
  AddRepr(nb::class_<Box>(module, "Box")
              .def_ro("index", &Box::index)
              .def_ro("label", &Box::label)
              .def_ro("score", &Box::score)
              .def_ro("xyxy", &Box::xyxy, "Left, top, right and bottom, in the picture's pixels.")
              .def_prop_ro("mask", MaskOf, nb::rv_policy::reference,
                           "True on the object, at the picture's size. It is decoded at each call.")
              .def_prop_ro("rle", RleOf, "The same mask as pycocotools encodes it.")
              .def_prop_ro("keypoints", KeypointsOf, nb::rv_policy::reference,
                           "A row of x, y and score for each point.")
              .def_prop_ro(
                  "polygon",
                  [](const Box& box) {
                    return box.rotated ? std::optional(CornersOf(*box.rotated)) : std::nullopt;
                  },
                  "An oriented box's four corners.")
              .def_prop_ro("xywhr", XywhrOf, "An oriented box's centre, size and angle, in radians.")
              .def_ro("trail", &Box::trail, "A tracked box's latest centres, oldest first.")
              .def_ro("track", &Box::track, "The number that a Tracker gave it, or -1 if it has none yet."),
          {"index", "label", "score", "xyxy"});
  AddRepr(nb::class_<Transform>(module, "Transform", "network_x = picture_x * scale_x + offset_x")
              .def_ro("picture_width", &Transform::picture_width)
              .def_ro("picture_height", &Transform::picture_height)
              .def_ro("scale_x", &Transform::scale_x)
              .def_ro("scale_y", &Transform::scale_y)
              .def_ro("offset_x", &Transform::offset_x)
              .def_ro("offset_y", &Transform::offset_y),
          {"scale_x", "scale_y", "offset_x", "offset_y"});
  using MaskArray = nb::ndarray<nb::numpy, uint8_t, nb::ndim<2>>;
  const auto mask = [](Result& result) -> std::optional<MaskArray> {
    if (!TraitsOf(result.task).has_mask) return std::nullopt;
    return MaskArray(result.mask.classes.data(),
                     {static_cast<size_t>(result.mask.height), static_cast<size_t>(result.mask.width)},
                     nb::find(result));
  };
  AddRepr(
      nb::class_<Result>(module, "Result", "What an engine finds in a picture.")
          .def_prop_ro("task", [](const Result& result) { return NameOf(result.task); })
          .def_ro("classes", &Result::classes, nb::rv_policy::copy, "Best first.")
          .def_ro("boxes", &Result::boxes, nb::rv_policy::copy, "Best first.")
          .def_prop_ro("mask", mask, nb::rv_policy::reference, "A class for each pixel of the picture.")
          .def_prop_ro(
              "tensors", [](const Result& result) { return ToArrays(result.tensors); },
              nb::rv_policy::reference)
          .def_prop_ro(
              "has_boxes", [](const Result& result) { return TraitsOf(result.task).has_boxes; },
              "Whether its task finds boxes.")
          .def_prop_ro("depth", DepthOf, nb::rv_policy::reference, "A value for each pixel of the picture.")
          .def_prop_ro("embedding", EmbeddingOf, nb::rv_policy::reference)
          .def_ro("transform", &Result::transform),
      {"task", "classes", "boxes"});
}

}  // namespace

void BindValues(nb::module_& module) {
  BindVerdict(module);
  BindEngineInfo(module);
  BindResult(module);
}

}  // namespace assay::python
