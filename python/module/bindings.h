// The parts of the module `assay._core`, and what they share. python/assay/ gives it its manners.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "assay/assay.h"

namespace assay::python {

namespace nb = nanobind;

using ArrayIn = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using ArrayOut = nb::ndarray<nb::numpy>;

// [height, width, channels], dense but for the stride between rows.
using Pixels = nb::ndarray<nb::ro, uint8_t, nb::ndim<3>, nb::device::cpu>;
using Frame = std::pair<Pixels, PixelFormat>;

inline PictureView ViewOf(const Frame& frame) {
  const auto& [pixels, format] = frame;
  return {pixels.data(), static_cast<int>(pixels.shape(1)), static_cast<int>(pixels.shape(0)),
          pixels.stride(0), format};
}

// Both share the elements. The first is valid for as long as the array is.
Tensor Borrow(const ArrayIn& array);
ArrayOut ToArray(const Tensor& tensor);
std::map<std::string, ArrayOut> ToArrays(const NamedTensors& tensors);

// Names in messages come from files, and need not be UTF-8.
nb::str ToText(std::string_view bytes);

// Runs `work` without the GIL. On the main thread, a signal's exception stops it.
void RunInterruptibly(const std::function<void()>& work);

template <typename Work>
auto Interruptibly(const Work& work) {
  std::optional<decltype(work())> result;
  RunInterruptibly([&] { result.emplace(work()); });
  return std::move(result).value();
}

// A Python function, to be called without the GIL. The caller keeps it alive.
std::function<void(const std::string&)> Listener(nb::handle function);

void BindValues(nb::module_& module);
void BindResults(nb::module_& module);  // After BindValues, whose classes it completes.
void BindBuilding(nb::module_& module);
void BindRunning(nb::module_& module);
void BindEvaluating(nb::module_& module);
void BindPolicies(nb::module_& module);
void BindTracking(nb::module_& module);

}  // namespace assay::python
