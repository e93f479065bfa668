#include "c_api/boundary.h"
#include "c_api/handles.h"

assay_status assay_engine_load(const char* path, int32_t threads, assay_engine** engine) {
  return assay::Create(engine, "engine", [&] {
    if (threads < 0) assay::ThrowInvalid("'threads' is {}: give a count, or 0 for all cores", threads);
    const assay::Engine loaded(assay::NotNull(path, "path"), {.threads = threads});
    const assay::EngineInfo& info = loaded.info();
    return std::make_unique<assay_engine>(assay_engine{loaded, assay_tensors(info.inputs),
                                                       assay_tensors(info.outputs),
                                                       std::string(info.task ? NameOf(*info.task) : "")});
  });
}

void assay_engine_free(assay_engine* engine) { delete engine; }

const assay_tensors* assay_engine_inputs(const assay_engine* engine) {
  return engine == nullptr ? nullptr : &engine->inputs;
}

const assay_tensors* assay_engine_outputs(const assay_engine* engine) {
  return engine == nullptr ? nullptr : &engine->outputs;
}

const char* assay_engine_task(const assay_engine* engine) {
  return engine == nullptr ? nullptr : engine->task.c_str();
}

assay_status assay_engine_run_tensors(const assay_engine* engine, const assay_tensors* inputs,
                                      assay_tensors** outputs) {
  return assay::Create(outputs, "outputs", [&] {
    assay::NamedTensors given;
    for (const auto& [info, tensor] : assay::NotNull(inputs, "inputs")->entries) {
      if (!tensor) assay::ThrowInvalid("'{}' has no data: fill a new list with assay_tensors_set", info.name);
      given.emplace(info.name, *tensor);
    }
    const assay::NamedTensors results = assay::NotNull(engine, "engine")->engine.Run(given);
    auto list = std::make_unique<assay_tensors>();
    for (const assay::TensorInfo& output : engine->engine.info().outputs)
      list->Set(output.name, results.at(output.name));
    return list;
  });
}

assay_status assay_engine_run_picture(const assay_engine* engine, const uint8_t* pixels, int32_t width,
                                      int32_t height, ptrdiff_t row_stride, assay_pixel_format format,
                                      assay_result** result) {
  return assay::Guarded([&] {
    *assay::NotNull(result, "result") = nullptr;
    const assay::PictureView picture = assay::PictureOf(pixels, width, height, row_stride, format);
    *result = assay::NewResultHandle(assay::NotNull(engine, "engine")->engine.Run(picture));
  });
}
