#include "server/routes.h"

#include <iostream>
#include <nlohmann/json.hpp>

#include "assay/inspect.h"
#include "base/error.h"
#include "base/text.h"
#include "page.h"
#include "server/describe.h"
#include "server/infer.h"
#include "server/predict.h"

namespace assay::server {
namespace {

using OrderedJson = nlohmann::ordered_json;

// /v2/models/MODEL[/versions/VERSION][/ACTION]
struct ModelPath {
  std::string model;
  std::string version = "1";
  std::string action;

  bool Runs() const { return action == "infer" || action == "predict"; }
};

std::optional<ModelPath> ParseModelPath(std::string_view path) {
  const auto take = [&path](std::string_view prefix, std::string& word) {
    if (!path.starts_with(prefix)) return false;
    word = path.substr(prefix.size(), path.find('/', prefix.size()) - prefix.size());
    path.remove_prefix(prefix.size() + word.size());
    return true;
  };
  ModelPath parsed;
  if (!take("/v2/models/", parsed.model)) return std::nullopt;
  take("/versions/", parsed.version);
  take("/", parsed.action);
  const bool is_known =
      parsed.action.empty() || parsed.action == "ready" || parsed.action == "config" || parsed.Runs();
  return path.empty() && is_known ? std::optional(parsed) : std::nullopt;
}

// An orchestrator's probes have no token, and the page asks for one.
bool IsPublic(const std::string& path) {
  return path == "/" || path == "/v2/health/live" || path == "/v2/health/ready";
}

// In a time that does not tell how much of it was right.
bool HasToken(const std::string& authorization, const std::string& token) {
  constexpr size_t kScheme = std::string_view("bearer ").size();
  std::string scheme = authorization.substr(0, kScheme);
  for (char& c : scheme) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (scheme != "bearer ") return false;
  size_t difference = (authorization.size() - kScheme) ^ token.size();
  for (size_t i = kScheme; i < authorization.size(); ++i)
    difference |= static_cast<uint8_t>(authorization[i] ^ token[(i - kScheme) % token.size()]);
  return difference == 0;
}

Reply JsonReply(const OrderedJson& json, int status = kOk) {
  return {status, json.dump(-1, ' ', /*ensure_ascii=*/true, OrderedJson::error_handler_t::replace)};
}

Reply Infer(const std::string& name, Batcher& batcher, const Request& request) {
  const InferRequest parsed = ParseInferRequest(request, batcher.info());
  if (parsed.pictures.empty()) return InferReply(name, parsed, batcher.Run(parsed.inputs), batcher.info());
  std::vector<PictureTask> tasks;
  tasks.reserve(parsed.pictures.size());
  Request settings = {.query = parsed.settings};
  settings.query.insert(request.query.begin(), request.query.end());
  for (const std::string& file : parsed.pictures) {
    settings.file_name = Format("picture {}", tasks.size());
    tasks.push_back(TaskFor(file, settings, batcher.info()));
  }
  return InferReply(name, parsed, batcher.Run(tasks));
}

Reply Page() {
  return {kOk,
          kPage,
          "text/html; charset=utf-8",
          {{"Content-Security-Policy",
            "default-src 'none'; img-src data:; connect-src 'self'; script-src 'unsafe-inline'; style-src "
            "'unsafe-inline'; frame-ancestors 'none'"}}};
}

}  // namespace

Routes::Routes(const std::vector<std::filesystem::path>& engines, ServerOptions options)
    : options_(std::move(options)) {
  for (const std::filesystem::path& path : engines) {
    const auto [model, is_new] = models_.try_emplace(path.stem(), path);
    if (is_new) continue;
    ThrowInvalid("'{}' and '{}' would both be the model '{}': rename one", model->second.path().string(),
                 path.string(), model->first);
  }
}

void Routes::Load() {
  if (is_loaded_) return;
  for (auto& [name, model] : models_) model.Load(options_);
  is_loaded_ = true;
}

std::vector<std::string> Routes::Reload() {
  std::vector<std::string> swapped;
  for (auto& [name, model] : models_) {
    try {
      model.Load(options_);
      swapped.push_back(name);
    } catch (const std::exception& error) {
      const std::string warning = Format("'{}' keeps the engine that it had: {}", name, error.what());
      options_.warn ? options_.warn(warning) : void(std::cerr << "warning: " << warning << '\n');
    }
  }
  return swapped;
}

std::vector<std::string> Routes::names() const {
  std::vector<std::string> names;
  names.reserve(models_.size());
  for (const auto& [name, model] : models_) names.push_back(name);
  return names;
}

std::optional<Reply> Routes::Screen(const Request& request) const {
  const std::string& path = request.path;
  if (!options_.token.empty() && !IsPublic(path) && !HasToken(request.authorization, options_.token))
    return ErrorReply(kUnauthorized,
                      "the token is missing or wrong: send the header `Authorization: Bearer TOKEN`");
  const std::optional<ModelPath> model = ParseModelPath(path);
  const bool is_index = path == "/v2/repository/index";
  if (!model && !is_index && !IsPublic(path) && path != "/v2" && path != "/metrics")
    return ErrorReply(kNotFound, "there is no such route: see /v2/models/NAME, and its /infer and /predict");
  if (model && !models_.contains(model->model))
    return ErrorReply(kNotFound, Format("there is no model '{}', only {}: name one of those", model->model,
                                        QuotedList(names())));
  if (model && model->version != "1") return ErrorReply(kNotFound, "a model's only version is 1");
  if (const std::string method = is_index || (model && model->Runs()) ? "POST" : "GET";
      request.method != method) {
    Reply reply = ErrorReply(kWrongMethod, Format("this route takes {}", method));
    reply.headers["Allow"] = method;
    return reply;
  }
  if (model && !is_loaded_)
    return ErrorReply(kUnavailable, "the engines are still being loaded and replayed: try again");
  return std::nullopt;
}

Reply Routes::Readiness() const {
  const bool is_ready = is_loaded_ && !is_draining_;
  return JsonReply({{"ready", is_ready}}, is_ready ? kOk : kUnavailable);
}

Reply Routes::Route(const Request& request) {
  const std::string& path = request.path;
  if (const std::optional<ModelPath> model = ParseModelPath(path)) {
    const std::shared_ptr<LoadedModel> loaded = models_.at(model->model).Current();
    Batcher& batcher = loaded->batcher;
    if (model->action == "infer") return Infer(model->model, batcher, request);
    if (model->action == "ready") return JsonReply({{"name", model->model}, {"ready", true}});
    if (model->action == "config") return JsonReply(loaded->configuration);
    if (model->action != "predict") return JsonReply(MetadataOf(model->model, batcher.info()));
    const PictureTask task = TaskForBody(request, batcher.info());
    return {kOk, std::move(batcher.Run({&task, 1})[0]) + '\n'};
  }
  if (path == "/") return Page();
  if (path == "/v2/health/live") return JsonReply({{"live", true}});
  if (path == "/v2/health/ready") return Readiness();
  if (path == "/v2")
    return JsonReply({{"name", "assay"},
                      {"version", Version()},
                      {"extensions", {"binary_tensor_data", "classification"}}});

  std::vector<std::shared_ptr<LoadedModel>> held;
  std::map<std::string, const Batcher*> loaded;
  OrderedJson index = OrderedJson::array();
  for (const bool is_loaded = is_loaded_; const auto& [name, model] : models_) {
    if (is_loaded) loaded[name] = &held.emplace_back(model.Current())->batcher;
    index.push_back({{"name", name}, {"version", "1"}, {"state", is_loaded ? "READY" : "LOADING"}});
  }
  return path == "/metrics" ? Reply{kOk, metrics_.Format(loaded), "text/plain; version=0.0.4"}
                            : JsonReply(index);
}

Reply Routes::Answer(const Request& request) {
  try {
    return Route(request);
  } catch (const Refusal& refusal) {
    return ErrorReply(refusal.status, refusal.what());
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInvalid || error.kind() == ErrorKind::kUnsupported)
      return ErrorReply(kBadRequest, error.what());
    if (options_.warn) options_.warn(error.what());
    return ErrorReply(error.kind() == ErrorKind::kUnavailable ? kUnavailable : kInternalError, error.what());
  } catch (const std::bad_alloc&) {
    return ErrorReply(kUnavailable, "the server is out of memory: send fewer samples, or try again");
  } catch (const std::exception& error) {
    if (options_.warn) options_.warn(error.what());
    return ErrorReply(kInternalError, error.what());
  }
}

void Routes::Count(const std::string& path, int status, double seconds) {
  const std::optional<ModelPath> model = ParseModelPath(path);
  metrics_.Count(model && model->Runs() && models_.contains(model->model) ? model->model : "", status,
                 seconds);
}

}  // namespace assay::server
