// Policies. A small one steps in microseconds, so its usual call has a path of its own.
#include <nanobind/stl/unique_ptr.h>

#include <algorithm>
#include <mutex>

#include "bindings.h"

namespace assay::python {
namespace {

using Floats = nb::ndarray<nb::ro, float, nb::c_contig, nb::device::cpu>;

std::span<const float> SpanOf(const std::optional<Floats>& values) {
  return values ? std::span(values->data(), values->size()) : std::span<const float>();
}

// An object's memory, if it is dense float32 with at most one axis longer than 1. Python's buffer protocol is
// several times quicker than nanobind's arrays.
class FloatVector {
 public:
  FloatVector() = default;
  FloatVector(const FloatVector&) = delete;
  FloatVector& operator=(const FloatVector&) = delete;
  ~FloatVector() { PyBuffer_Release(&buffer_); }

  bool Borrow(nb::handle object, int flags = 0) {
    if (PyObject_GetBuffer(object.ptr(), &buffer_, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | flags) != 0) {
      PyErr_Clear();
      return false;
    }
    const auto is_long = [](Py_ssize_t length) { return length > 1; };
    return buffer_.format != nullptr && std::string_view(buffer_.format) == "f" &&
           reinterpret_cast<uintptr_t>(buffer_.buf) % alignof(float) == 0 &&
           std::ranges::count_if(std::span(buffer_.shape, buffer_.ndim), is_long) <= 1;
  }
  std::span<float> values() const { return {static_cast<float*>(buffer_.buf), buffer_.len / sizeof(float)}; }

 private:
  Py_buffer buffer_{};
};

// A policy that Python's threads take turns at. The lock is only ever taken without the GIL.
class SharedPolicy {
 public:
  SharedPolicy(const Executor& executor, const PolicyOptions& options) : policy(executor.engine(), options) {
    clamped_.reserve(policy.action_size());
  }

  // Returns false, having done nothing, unless the observation is one vector, or a dictionary of just the
  // policy's vectors.
  bool TryStep(nb::handle observation, nb::handle action) {
    constexpr size_t kMostVectors = 16;
    const std::vector<TensorInfo>& tensors = policy.tensors();
    const bool is_named = PyDict_CheckExact(observation.ptr()) != 0;
    if (!policy.cameras().empty() || tensors.size() > kMostVectors ||
        (is_named ? nb::len(observation) : 1) != tensors.size())
      return false;
    std::array<FloatVector, kMostVectors> vectors;
    std::array<NamedValues, kMostVectors> values;
    for (size_t i = 0; i < tensors.size(); ++i) {
      const nb::handle given =
          is_named ? PyDict_GetItemString(observation.ptr(), tensors[i].name.c_str()) : observation;
      if (!given || !vectors[i].Borrow(given)) return false;
      values[i] = {tensors[i].name, vectors[i].values()};
    }
    FloatVector target;
    if (!target.Borrow(action, PyBUF_WRITABLE)) return false;
    const nb::gil_scoped_release released;
    Step({.tensors = std::span(values).first(tensors.size())}, target.values());
    return true;
  }

  ArrayOut StepAny(const std::map<std::string, Frame>& frames, const std::map<std::string, Floats>& arrays,
                   const std::optional<Floats>& executed) {
    std::vector<NamedPicture> pictures;
    std::vector<NamedValues> tensors;
    pictures.reserve(frames.size());
    tensors.reserve(arrays.size());
    for (const auto& [camera, frame] : frames) pictures.push_back({camera, ViewOf(frame)});
    for (const auto& [name, array] : arrays) tensors.push_back({name, SpanOf(array)});
    Tensor action(DataType::kFloat32, {policy.action_size()});
    const std::span<const float> done = SpanOf(executed);
    RunInterruptibly([&] { Step({pictures, tensors, done}, action.values<float>()); });
    return ToArray(action);
  }

  void Reset(const std::optional<Floats>& resting) {
    const std::span<const float> values = SpanOf(resting);
    Locked([&] {
      policy.Reset(values);
      clamped_.clear();
    });
  }

  template <typename Work>
  std::invoke_result_t<Work> Locked(const Work& work) {
    const nb::gil_scoped_release released;
    const std::scoped_lock lock(mutex_);
    return work();
  }

  std::vector<int> Clamped() {
    return Locked([&] { return clamped_; });
  }

  Policy policy;

 private:
  void Step(const Observation& observation, std::span<float> action) {
    const std::scoped_lock lock(mutex_);
    const StepReport report = policy.Step(observation, action);
    clamped_.assign(report.clamped.begin(), report.clamped.end());
  }

  std::mutex mutex_;
  std::vector<int> clamped_;
};

}  // namespace

void BindPolicies(nb::module_& module) {
  const auto start = [](const Executor& executor, std::optional<bool> background, std::optional<int> seed) {
    return Interruptibly(
        [&] { return std::make_unique<SharedPolicy>(executor, PolicyOptions{background, seed}); });
  };
  nb::class_<SharedPolicy>(module, "Policy")
      .def_static("start", start, nb::arg("engine"), nb::arg("background").none(), nb::arg("seed").none())
      .def_prop_ro("joints", [](const SharedPolicy& own) { return own.policy.joints(); })
      .def_prop_ro("cameras", [](const SharedPolicy& own) { return own.policy.cameras(); })
      .def_prop_ro("tensors", [](const SharedPolicy& own) { return own.policy.tensors(); })
      .def_prop_ro("optional_tensors", [](const SharedPolicy& own) { return own.policy.optional_tensors(); })
      .def_prop_ro("clamped", &SharedPolicy::Clamped)
      .def_prop_ro("queued",
                   [](SharedPolicy& own) { return own.Locked([&] { return own.policy.queued(); }); })
      .def("chunk", [](SharedPolicy& own) { return ToArray(own.Locked([&] { return own.policy.Chunk(); })); })
      .def("try_step", &SharedPolicy::TryStep)
      .def("step", &SharedPolicy::StepAny, nb::arg("frames"), nb::arg("arrays"), nb::arg("executed").none())
      .def("reset", &SharedPolicy::Reset, nb::arg("resting").none());
}

}  // namespace assay::python
