#include <mutex>

#include "c_api/boundary.h"
#include "c_api/handles.h"

struct assay_result {
  assay::Result result;
  assay_tensors arrays;  // These may borrow from `result`.
  assay_tensors tensors;
  mutable std::mutex mutex;  // For `json`, which is written when it is first asked for.
  mutable std::string json;
};

namespace assay {
namespace {

void AddArraysOfBoxes(const std::vector<Box>& boxes, assay_tensors& arrays) {
  std::vector<float> keypoints;
  std::vector<float> rotated;
  for (const Box& box : boxes) {
    for (const Keypoint& point : box.keypoints)
      keypoints.insert(keypoints.end(), {point.x, point.y, point.score});
    if (const auto& one = box.rotated)
      rotated.insert(rotated.end(), {one->x, one->y, one->width, one->height, one->angle});
  }
  if (!keypoints.empty())
    arrays.Set("keypoints", Tensor::From({std::ssize(boxes), std::ssize(boxes[0].keypoints), 3}, keypoints));
  if (!rotated.empty()) arrays.Set("xywhr", Tensor::From({std::ssize(boxes), 5}, rotated));
}

template <typename T>
void BorrowArray(const std::string& name, Shape shape, std::vector<T>& values, assay_tensors& arrays) {
  if (!values.empty()) arrays.Set(name, Tensor::Borrow(DataTypeOf<T>(), std::move(shape), values.data()));
}

// Returns `read` of a class or of a box, which have the same fields, or `fallback` if there is no such item.
template <typename Field, typename Read>
Field ReadItem(const assay_result* handle, size_t index, Field fallback, const Read& read) {
  if (handle == nullptr) return fallback;
  if (const Box* box = ItemAt(handle->result.boxes, index)) return read(*box);
  const ClassScore* score = ItemAt(handle->result.classes, index);
  return score == nullptr ? fallback : read(*score);
}

}  // namespace

assay_result* NewResultHandle(Result result) {
  auto handle = std::make_unique<assay_result>();
  Result& kept = handle->result = std::move(result);
  BorrowArray("mask", {kept.mask.height, kept.mask.width}, kept.mask.classes, handle->arrays);
  BorrowArray("depth", {kept.depth.height, kept.depth.width}, kept.depth.values, handle->arrays);
  BorrowArray("embedding", {std::ssize(kept.embedding)}, kept.embedding, handle->arrays);
  AddArraysOfBoxes(kept.boxes, handle->arrays);
  for (const auto& [name, tensor] : kept.tensors) handle->tensors.Set(name, tensor);
  return handle.release();
}

}  // namespace assay

void assay_result_free(assay_result* result) { delete result; }

size_t assay_result_count(const assay_result* result) {
  return result == nullptr ? 0 : std::max(result->result.boxes.size(), result->result.classes.size());
}

int32_t assay_result_class(const assay_result* result, size_t index) {
  return assay::ReadItem(result, index, -1, [](const auto& item) { return item.index; });
}

const char* assay_result_label(const assay_result* result, size_t index) {
  return assay::ReadItem<const char*>(result, index, nullptr,
                                      [](const auto& item) { return item.label.c_str(); });
}

float assay_result_score(const assay_result* result, size_t index) {
  return assay::ReadItem(result, index, 0.0F, [](const auto& item) { return item.score; });
}

const float* assay_result_box(const assay_result* result, size_t index) {
  const assay::Box* box = result == nullptr ? nullptr : assay::ItemAt(result->result.boxes, index);
  return box == nullptr ? nullptr : box->xyxy.data();
}

const assay_tensors* assay_result_arrays(const assay_result* result) {
  return result == nullptr ? nullptr : &result->arrays;
}

const assay_tensors* assay_result_tensors(const assay_result* result) {
  return result == nullptr ? nullptr : &result->tensors;
}

assay_status assay_result_json(const assay_result* result, const char** json) {
  return assay::Guarded([&] {
    *assay::NotNull(json, "json") = nullptr;
    const std::scoped_lock lock(assay::NotNull(result, "result")->mutex);
    if (result->json.empty()) result->json = assay::FormatJson(result->result);
    *json = result->json.c_str();
  });
}
