// One compiled engine before the gate: all that a check may use.
#pragma once

#include "assay/verdict.h"
#include "base/error.h"
#include "engine/pipeline.h"
#include "verify/reference.h"

namespace assay {

struct Trial {
  const Subject& subject;
  const Samples& samples;
  Reference& reference;
  const std::vector<StageInfo>& stages;
  const Pipeline& pipeline;
  int threads = 1;

  // The engine's outputs, as a user would get them.
  NamedTensors Run(const NamedTensors& inputs) const;
  // For the samples.
  const Answers& answers();

  std::optional<Answers> kept_answers;
};

// A check without its name, which the gate gives it.
struct Finding {
  CheckStatus status = CheckStatus::kSkipped;
  std::string message;
};

template <typename... Args>
Finding Pass(std::format_string<const Args&...> pattern, const Args&... arguments) {
  return {CheckStatus::kPass, Format<Args...>(pattern, arguments...)};
}

template <typename... Args>
Finding Warn(std::format_string<const Args&...> pattern, const Args&... arguments) {
  return {CheckStatus::kWarn, Format<Args...>(pattern, arguments...)};
}

template <typename... Args>
Finding Fail(std::format_string<const Args&...> pattern, const Args&... arguments) {
  return {CheckStatus::kFail, Format<Args...>(pattern, arguments...)};
}

template <typename... Args>
Finding Skip(std::format_string<const Args&...> pattern, const Args&... arguments) {
  return {CheckStatus::kSkipped, Format<Args...>(pattern, arguments...)};
}

}  // namespace assay
