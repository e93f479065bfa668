// Building, verifying and exporting.
#include "bindings.h"

namespace assay::python {
namespace {

using std::filesystem::path;

void BindOptions(nb::module_& module) {
  nb::class_<CheckpointOptions>(module, "CheckpointOptions")
      .def_rw("model_class", &CheckpointOptions::model_class)
      .def_rw("model_args", &CheckpointOptions::model_args)
      .def_rw("factory", &CheckpointOptions::factory)
      .def_rw("strip_prefix", &CheckpointOptions::strip_prefix)
      .def_rw("inputs", &CheckpointOptions::inputs)
      .def_rw("output_names", &CheckpointOptions::output_names)
      .def_rw("opset", &CheckpointOptions::opset)
      .def_rw("python", &CheckpointOptions::python)
      .def_rw("onnx", &CheckpointOptions::onnx);
  nb::class_<HailoOptions>(module, "HailoOptions")
      .def_rw("hw_arch", &HailoOptions::hw_arch)
      .def_rw("prepare_only", &HailoOptions::prepare_only)
      .def_rw("hef", &HailoOptions::hef)
      .def_rw("model_script", &HailoOptions::model_script)
      .def_rw("compiler_timeout", &HailoOptions::timeout);
  nb::class_<BuildOptions>(module, "BuildOptions")
      .def(nb::init<>())
      .def("set_recipe", [](BuildOptions& options, const path& recipe) { options.recipe = recipe; })
      .def("set_batch",
           [](BuildOptions& options, int min, int opt, int max) { options.batch = {min, opt, max}; })
      .def("set_size", [](BuildOptions& options, int height, int width) { options.size = {height, width}; })
      .def("add_size",
           [](BuildOptions& options, int height, int width) { options.sizes.push_back({height, width}); })
      .def_rw("labels", &BuildOptions::labels)
      .def_rw("backend", &BuildOptions::backend)
      .def_rw("precision", &BuildOptions::precision)
      .def_rw("dynamic", &BuildOptions::dynamic)
      .def_rw("shapes", &BuildOptions::shapes)
      .def_rw("samples", &BuildOptions::samples)
      .def_rw("allow", &BuildOptions::allow)
      .def_rw("require", &BuildOptions::require)
      .def_rw("report", &BuildOptions::report)
      .def_rw("save_plan", &BuildOptions::save_plan)
      .def_rw("max_drop", &BuildOptions::max_drop)
      .def_rw("all_int8", &BuildOptions::all_int8)
      .def_rw("symmetric", &BuildOptions::symmetric)
      .def_rw("keep_float", &BuildOptions::keep_float)
      .def_rw("save_onnx", &BuildOptions::save_onnx)
      .def_rw("verify", &BuildOptions::verify)
      .def_rw("force", &BuildOptions::force)
      .def_rw("threads", &BuildOptions::threads)
      .def_rw("workspace", &BuildOptions::workspace)
      .def_rw("checkpoint", &BuildOptions::checkpoint)
      .def_rw("hailo", &BuildOptions::hailo);
}

// `call` as a Python function that takes its paths, the options, and a listener or None.
template <typename... Paths, typename Call>
auto WithOptions(Call call) {
  return [call](const Paths&... paths, BuildOptions options, nb::handle progress) {
    options.progress = Listener(progress);
    return Interruptibly([&] { return call(paths..., options); });
  };
}

}  // namespace

void BindBuilding(nb::module_& module) {
  BindOptions(module);
  const auto build = [](const path& model, const path& engine, const BuildOptions& options) {
    return Build(model, engine, options).engine;
  };
  const nb::arg options("options");
  const nb::arg_v progress = nb::arg("progress").none() = nb::none();
  module.def("build", WithOptions<path, path>(build), nb::arg("model"), nb::arg("engine"), options, progress);
  module.def("verify", WithOptions<path>(Verify), nb::arg("model"), options, progress);
  module.def("export_checkpoint", WithOptions<path, path>(Export), nb::arg("source"), nb::arg("onnx"),
             options, progress);
  module.def("finish_export", WithOptions<path, path>(FinishExport), nb::arg("draft"), nb::arg("onnx"),
             options, progress);
  module.def("version", Version);
  module.def("set_package_folders", SetPackageFolders, nb::arg("folders"));
}

}  // namespace assay::python
