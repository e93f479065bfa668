// The tracker. Its calls are short and keep the GIL, which also keeps two threads from updating one at once.
#include "bindings.h"

namespace assay::python {
namespace {

using Corners = nb::ndarray<nb::ro, float, nb::shape<-1, 4>, nb::c_contig, nb::device::cpu>;
template <typename Number>
using Column = nb::ndarray<nb::ro, Number, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

std::vector<int> UpdateArrays(Tracker& tracker, const Corners& xyxy, const Column<float>& scores,
                              const Column<int>& classes) {
  std::vector<std::array<float, 4>> boxes;
  for (size_t row = 0; row < xyxy.shape(0); ++row)
    boxes.push_back({xyxy(row, 0), xyxy(row, 1), xyxy(row, 2), xyxy(row, 3)});
  return tracker.Update(boxes, {scores.data(), scores.size()}, {classes.data(), classes.size()});
}

}  // namespace

void BindTracking(nb::module_& module) {
  nb::class_<TrackerOptions>(module, "TrackerOptions")
      .def(nb::init<>())
      .def_static("for_engine", TrackerOptionsFor, nb::arg("engine"), nb::arg("confidence").none())
      .def_rw("confidence", &TrackerOptions::confidence)
      .def_rw("weak_confidence", &TrackerOptions::weak_confidence)
      .def_rw("min_iou", &TrackerOptions::min_iou)
      .def_rw("max_lost", &TrackerOptions::max_lost)
      .def_rw("trail", &TrackerOptions::trail)
      .def_rw("by_class", &TrackerOptions::by_class);
  nb::class_<Tracker>(module, "Tracker")
      .def(nb::init<const TrackerOptions&>())
      .def_prop_ro("options", &Tracker::options, nb::rv_policy::copy)
      .def("update_arrays", UpdateArrays)
      .def("update_result", nb::overload_cast<Result&>(&Tracker::Update))
      .def("drop_weak", &Tracker::DropWeak)
      .def("reset", &Tracker::Reset);
}

}  // namespace assay::python
