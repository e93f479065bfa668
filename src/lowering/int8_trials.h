// Runs a model with only some of its layers in 8 bits, to see what each gains and what it costs.
#pragma once

#include "engine/pipeline.h"
#include "lowering/calibration.h"
#include "verify/reference.h"

namespace assay {

class Int8Trials {
 public:
  // `all` has the calibration of every layer. If `stores_tensors`, tensors stay in 8 bits between layers.
  Int8Trials(const BoundModel& model, Quantization all, bool stores_tensors, const SampleSource& source,
             const SampleSplit& split, int threads);

  Quantization With(std::span<const std::string> layers) const;

  // Returns the layers for which tuning chose INT8; or all of them, for a model that is too small to time.
  // From then on the others count as kept in FP32 for speed.
  std::vector<std::string> KeepThoseThatGain();

  // On the held-out samples.
  double DropWith(std::span<const std::string> layers) const;
  // On a few of the calibration samples.
  double DropOfOne(const std::string& layer) const;

 private:
  // Some samples, and the float model's answers to them.
  struct Exam {
    std::vector<int64_t> samples;
    Answers expected;
  };

  Pipeline Compile(const Quantization& quantization, bool tunes) const;
  Answers Run(const Pipeline& pipeline, const Exam& exam) const;
  double Drop(std::span<const std::string> layers, const Exam& exam) const;

  const BoundModel& model_;
  Quantization all_;
  bool stores_tensors_;
  const SampleSource& source_;
  int threads_;
  PipelineSpec spec_;
  std::set<std::string> fast_floats_;
  Exam held_out_;
  Exam few_;
};

}  // namespace assay
