#include "server/served_model.h"

#include <algorithm>

#include "assay/inspect.h"
#include "base/error.h"
#include "server/describe.h"

namespace assay::server {
namespace {

bool IsVerified(const LoadedModel& model) {
  return std::ranges::any_of(model.batcher.info().verdict.checks,
                             [](const Check& check) { return check.status != CheckStatus::kSkipped; });
}

}  // namespace

LoadedModel::LoadedModel(const std::string& name, const std::filesystem::path& path,
                         const ServerOptions& options)
    : batcher(Engine(path, {.threads = options.threads, .warn = options.warn, .always_replays = true}),
              options) {
  // A TensorRT plan, whose format is 0, holds no model.
  const EngineInfo& engine = batcher.info();
  const bool has_metadata = engine.format > 0 && engine.task;
  configuration =
      ConfigurationOf(name, engine, has_metadata ? Inspect(path).model.metadata : ModelInfo().metadata);
}

void ServedModel::Load(const ServerOptions& options) {
  auto loaded = std::make_shared<LoadedModel>(path_.stem(), path_, options);
  const std::shared_ptr<LoadedModel> before = Current();
  if (before && IsVerified(*before) && !IsVerified(*loaded))
    ThrowInvalid("'{}' has no examples to replay: build it without --no-verify", path_.string());
  const std::scoped_lock lock(mutex_);
  current_ = std::move(loaded);
}

std::shared_ptr<LoadedModel> ServedModel::Current() const {
  const std::scoped_lock lock(mutex_);
  return current_;
}

}  // namespace assay::server
