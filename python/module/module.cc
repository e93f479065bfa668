// The module itself: errors, arrays, and the GIL.
#include <algorithm>

#include "bindings.h"

namespace assay::python {
namespace {

struct ElementType {
  DataType ours;
  nb::dlpack::dtype theirs;
};

constexpr nb::dlpack::dtype kHalf = {static_cast<uint8_t>(nb::dlpack::dtype_code::Float), 16, 1};

template <typename... T>
constexpr auto ListTypes() {
  return std::array{ElementType{DataType::kFloat16, kHalf}, ElementType{DataTypeOf<T>(), nb::dtype<T>()}...};
}

constexpr auto kTypes = ListTypes<float, double, bool, uint8_t, int8_t, uint16_t, int16_t, uint32_t, int32_t,
                                  uint64_t, int64_t>();

const char* ClassFor(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kInvalid:
      return "InvalidError";
    case ErrorKind::kUnsupported:
      return "UnsupportedError";
    case ErrorKind::kUnavailable:
      return "UnavailableError";
    case ErrorKind::kFailedCheck:
      return "CheckError";
    case ErrorKind::kInternal:
      break;
  }
  return "Error";
}

void Translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object type = nb::module_::import_("assay.errors").attr(ClassFor(error.kind()));
    PyErr_SetObject(type.ptr(), ToText(error.what()).ptr());
  }
}

}  // namespace

Tensor Borrow(const ArrayIn& array) {
  const auto type = std::ranges::find(kTypes, array.dtype(), &ElementType::theirs);
  if (type == kTypes.end()) throw Error(ErrorKind::kInvalid, "an array must hold real numbers or booleans");
  return Tensor::Borrow(type->ours, {array.shape_ptr(), array.shape_ptr() + array.ndim()},
                        const_cast<void*>(array.data()));
}

ArrayOut ToArray(const Tensor& tensor) {
  auto* kept = new Tensor(tensor);
  const nb::capsule owner(kept, [](void* pointer) noexcept { delete static_cast<Tensor*>(pointer); });
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  return {kept->bytes().data(),
          shape.size(),
          shape.data(),
          owner,
          nullptr,
          std::ranges::find(kTypes, tensor.type(), &ElementType::ours)->theirs};
}

std::map<std::string, ArrayOut> ToArrays(const NamedTensors& tensors) {
  std::map<std::string, ArrayOut> arrays;
  for (const auto& [name, tensor] : tensors) arrays[name] = ToArray(tensor);
  return arrays;
}

nb::str ToText(std::string_view bytes) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the size.
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
}

void RunInterruptibly(const std::function<void()>& work) {
  const nb::gil_scoped_release released;
  const Interruptible interruptible([] {
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  });
  work();
}

std::function<void(const std::string&)> Listener(nb::handle function) {
  if (function.is_none()) return {};
  return [function](const std::string& message) {
    const nb::gil_scoped_acquire held;
    function(ToText(message));
  };
}

}  // namespace assay::python

NB_MODULE(_core, module) {             // NOLINT(performance-unnecessary-value-param)
  nanobind::set_leak_warnings(false);  // Objects that live until exit are the user's business.
  nanobind::register_exception_translator(assay::python::Translate);
  assay::python::BindValues(module);
  assay::python::BindResults(module);
  assay::python::BindBuilding(module);
  assay::python::BindRunning(module);
  assay::python::BindEvaluating(module);
  assay::python::BindPolicies(module);
  assay::python::BindTracking(module);
}
