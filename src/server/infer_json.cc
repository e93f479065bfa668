#include "server/infer.h"

#include "base/error.h"
#include "base/json.h"
#include "base/limits.h"

namespace assay::server {
namespace {

using Json = nlohmann::json;

class Reader final : public nlohmann::json_sax<Json> {
 public:
  explicit Reader(InferJson& result) : result_(result) {}

  bool null() override { return Add(nullptr); }
  bool boolean(bool value) override { return InData() ? AddNumber(value ? 1 : 0) : Add(value); }
  bool number_integer(int64_t value) override {
    return InData() ? AddWhole(static_cast<double>(value)) : Add(value);
  }
  bool number_unsigned(uint64_t value) override {
    return InData() ? AddWhole(static_cast<double>(value)) : Add(value);
  }
  bool number_float(double value, const std::string& /*text*/) override {
    return InData() ? AddNumber(value) : Add(value);
  }
  bool binary(Json::binary_t& /*value*/) override { return false; }

  bool string(std::string& value) override {
    if (!InData()) return Add(std::move(value));
    CountValue();
    CountElement();
    result_.data.back().strings.push_back(std::move(value));
    return true;
  }

  bool key(std::string& name) override {
    key_ = std::move(name);
    return true;
  }

  bool start_object(size_t /*size*/) override { return Open(Json::object()); }
  bool end_object() override { return Close(); }

  bool start_array(size_t /*size*/) override {
    if (InData()) {
      ++lengths_.back();
    } else if (open_.size() == kInputDepth && open_.back()->is_object() && key_ == "data") {
      Add(Json::binary({}, result_.data.size()));
      result_.data.emplace_back();
      element_depth_ = 0;
    } else {
      return Open(Json::array());
    }
    lengths_.push_back(0);
    RequireShallow();
    return true;
  }

  bool end_array() override {
    if (!InData()) return Close();
    Shape& nesting = result_.data.back().nesting;
    if (nesting.size() < lengths_.size()) nesting.resize(lengths_.size(), kOpen);
    int64_t& length = nesting[lengths_.size() - 1];
    if (length != kOpen && length != lengths_.back()) RefuseRagged();
    length = lengths_.back();
    lengths_.pop_back();
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    ThrowInvalid("the request is not JSON: {}; send KServe's JSON here, or a picture to .../predict",
                 JsonCause(error));
  }

 private:
  static constexpr size_t kInputDepth = 3;  // The request, its inputs, and one of them.

  [[noreturn]] static void RefuseRagged() {
    ThrowInvalid("'data' is ragged: its lists differ in length or in depth; send one flat list");
  }

  bool InData() const { return !lengths_.empty(); }

  void RequireShallow() const {
    if (open_.size() + lengths_.size() > kDeepestNesting)
      ThrowInvalid("the request is nested more than {} deep: send 'data' as one flat list", kDeepestNesting);
  }

  void CountValue() {
    constexpr int kMostValues = 1 << 16;
    if (++values_ > kMostValues)
      ThrowInvalid(
          "the request has over {} values that are no tensor's numbers: put numbers under an input's 'data'",
          kMostValues);
  }

  void CountElement() {
    if (element_depth_ != 0 && element_depth_ != lengths_.size()) RefuseRagged();
    element_depth_ = lengths_.size();
    ++lengths_.back();
  }

  bool AddNumber(double value) {
    CountElement();
    result_.data.back().numbers.push_back(value);
    return true;
  }

  bool AddWhole(double value) {
    if (std::abs(value) >= 0x1p53) result_.data.back().is_exact = false;
    return AddNumber(value);
  }

  bool Add(Json value) {
    if (InData()) ThrowInvalid("'data' must hold numbers, not {}", std::string_view(value.type_name()));
    CountValue();
    if (open_.empty()) {
      last_ = &(result_.document = std::move(value));
    } else if (open_.back()->is_array()) {
      last_ = &open_.back()->emplace_back(std::move(value));
    } else {
      last_ = &((*open_.back())[key_] = std::move(value));
    }
    return true;
  }

  bool Open(Json container) {
    Add(std::move(container));
    open_.push_back(last_);
    RequireShallow();
    return true;
  }

  bool Close() {
    open_.pop_back();
    return true;
  }

  InferJson& result_;
  std::vector<Json*> open_;
  Json* last_ = nullptr;
  std::string key_;
  int values_ = 0;
  std::vector<int64_t> lengths_;  // So far, of the open lists of a "data".
  size_t element_depth_ = 0;
};

}  // namespace

InferJson ParseInferJson(std::string_view text) {
  InferJson result;
  Reader reader(result);
  Json::sax_parse(text, &reader);
  return result;
}

}  // namespace assay::server
