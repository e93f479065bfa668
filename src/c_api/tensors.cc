#include <algorithm>

#include "c_api/boundary.h"
#include "c_api/handles.h"

namespace {

const assay_tensors::Entry* EntryAt(const assay_tensors* tensors, size_t index) {
  return tensors == nullptr ? nullptr : assay::ItemAt(tensors->entries, index);
}

}  // namespace

assay_tensors::assay_tensors(const std::vector<assay::TensorInfo>& described) {
  for (const assay::TensorInfo& info : described) entries.push_back({.info = info});
}

void assay_tensors::Set(const std::string& name, const assay::Tensor& tensor) {
  Entry entry = {{name, tensor.type(), tensor.shape()}, tensor};
  const auto found = std::ranges::find_if(entries, [&](const Entry& one) { return one.info.name == name; });
  if (found == entries.end()) {
    entries.push_back(std::move(entry));
  } else {
    *found = std::move(entry);
  }
}

assay_status assay_tensors_create(assay_tensors** tensors) {
  return assay::Create(tensors, "tensors", [] { return std::make_unique<assay_tensors>(); });
}

void assay_tensors_free(assay_tensors* tensors) { delete tensors; }

assay_status assay_tensors_set(assay_tensors* tensors, const char* name, assay_type type,
                               const int64_t* shape, size_t rank, const void* data, size_t bytes) {
  return assay::Guarded([&] {
    const auto data_type = static_cast<assay::DataType>(type);
    if (assay::SizeOf(data_type) == 0)
      assay::ThrowInvalid("{} is no type: give one such as ASSAY_FLOAT32", type);
    const std::span<const int64_t> lengths = assay::SpanOf(shape, rank, "shape");
    const assay::Shape dimensions(lengths.begin(), lengths.end());
    if (std::ranges::any_of(lengths, [](int64_t length) { return length < 0; }))
      assay::ThrowInvalid("the shape {} has a negative dimension: give each length",
                          assay::ToString(dimensions));
    const assay::Tensor tensor = assay::WithContext(assay::NotNull(name, "name"), [&] {
      return assay::Tensor::FromBytes(data_type, dimensions,
                                      assay::SpanOf(static_cast<const std::byte*>(data), bytes, "data"));
    });
    assay::NotNull(tensors, "tensors")->Set(name, tensor);
  });
}

size_t assay_tensors_count(const assay_tensors* tensors) {
  return tensors == nullptr ? 0 : tensors->entries.size();
}

assay_status assay_tensors_find(const assay_tensors* tensors, const char* name, size_t* index) {
  return assay::Guarded([&] {
    const std::string_view wanted = assay::NotNull(name, "name");
    std::vector<std::string> names;
    for (const auto& entry : assay::NotNull(tensors, "tensors")->entries) names.push_back(entry.info.name);
    const auto found = std::ranges::find(names, wanted);
    if (found == names.end())
      assay::ThrowInvalid("there is no tensor '{}'{}", wanted, assay::Suggestion(wanted, names));
    *assay::NotNull(index, "index") = found - names.begin();
  });
}

const char* assay_tensors_name(const assay_tensors* tensors, size_t index) {
  const auto* entry = EntryAt(tensors, index);
  return entry == nullptr ? nullptr : entry->info.name.c_str();
}

assay_type assay_tensors_type(const assay_tensors* tensors, size_t index) {
  const auto* entry = EntryAt(tensors, index);
  return entry == nullptr ? 0 : static_cast<assay_type>(entry->info.type);
}

size_t assay_tensors_rank(const assay_tensors* tensors, size_t index) {
  const auto* entry = EntryAt(tensors, index);
  return entry == nullptr ? 0 : entry->info.shape.size();
}

const int64_t* assay_tensors_shape(const assay_tensors* tensors, size_t index) {
  const auto* entry = EntryAt(tensors, index);
  return entry == nullptr ? nullptr : entry->info.shape.data();
}

size_t assay_tensors_size(const assay_tensors* tensors, size_t index) {
  const auto* entry = EntryAt(tensors, index);
  if (entry == nullptr) return 0;
  size_t size = 1;
  for (const int64_t length : entry->info.shape) size *= std::max<int64_t>(length, 0);
  return size;
}

const void* assay_tensors_data(const assay_tensors* tensors, size_t index) {
  const auto* entry = EntryAt(tensors, index);
  return entry == nullptr || !entry->tensor ? nullptr : entry->tensor->bytes().data();
}
