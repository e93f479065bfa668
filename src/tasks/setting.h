// Reading one value of a recipe, with errors that say where it is.
#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>
#include <sstream>

#include "base/error.h"
#include "base/text.h"
#include "preprocess/words.h"
#include "tasks/toml.h"

namespace assay {

class Setting {
 public:
  struct Source {
    std::string_view name;
    bool is_file = false;
  };

  Setting(Source source, std::string_view key, const toml::node* node)
      : source_(source), key_(key), node_(node) {}

  explicit operator bool() const { return node_ != nullptr; }
  const toml::node& node() const { return *node_; }
  std::string_view key() const { return key_; }
  std::string Where() const { return Format("{}:{}", source_.name, node_->source().begin.line); }

  [[noreturn]] void Refuse(std::string_view problem) const { ThrowInvalid("{}: {}", Where(), problem); }

  [[noreturn]] void Need(std::string_view wanted, std::string_view advice = "") const {
    std::ostringstream found;
    found << toml::node_view<const toml::node>(node_);
    Refuse(Format("'{}' must be {}, not {}{}", key_, wanted, node_->is_table() ? "a table" : found.str(),
                  advice));
  }

  void AllowOnlyIf(bool applies, std::string_view condition) const {
    if (node_ != nullptr && !applies)
      Refuse(Format("'{}' has an effect only with {}: remove it, or set that", key_, condition));
  }

  void RequireKeyAmong(const std::vector<std::string>& keys) const {
    if (std::ranges::count(keys, key_) > 0) return;
    Refuse(
        Format("unknown key '{}'{}; the keys here are {}", key_, Suggestion(key_, keys), QuotedList(keys)));
  }

  Setting operator[](std::string_view key) const { return {source_, key, Table().get(key)}; }

  std::vector<Setting> Members() const {
    std::vector<Setting> members;
    for (const auto& [key, node] : Table()) members.emplace_back(source_, key.str(), &node);
    return members;
  }

  // A list's items, or else the one value.
  std::vector<Setting> Items() const {
    if (!node_->is_array()) return {*this};
    std::vector<Setting> items;
    for (const toml::node& item : *node_->as_array()) items.emplace_back(source_, key_, &item);
    return items;
  }

  std::string Text() const {
    if (!node_->is_string()) Need("text in quotes");
    return node_->as_string()->get();
  }

  bool Flag() const {
    if (!node_->is_boolean()) Need("true or false");
    return node_->as_boolean()->get();
  }

  float Number() const {
    const std::optional<double> value = node_->value<double>();
    if (!value || !(std::abs(*value) <= std::numeric_limits<float>::max())) Need("a finite number");
    return static_cast<float>(*value);
  }

  float Positive() const {
    if (Number() <= 0) Need("above 0");
    return Number();
  }

  float NotNegative() const {
    if (Number() < 0) Need("0 or more");
    return Number();
  }

  float Probability() const {
    if (Number() < 0 || Number() > 1) Need("from 0 to 1");
    return Number();
  }

  // One number, or a list of them.
  std::vector<float> Numbers(float (Setting::*read)() const = &Setting::Number) const {
    std::vector<float> numbers;
    for (const Setting& item : Items()) numbers.push_back((item.*read)());
    if (numbers.empty()) Need("a number, or a list of numbers");
    return numbers;
  }

  // Returns the path that this setting names, which is relative to the recipe's folder.
  std::filesystem::path File() const {
    if (!source_.is_file)
      Refuse(Format(
          "'{}' names a file, which a recipe inside a model or an engine may not: write its values out",
          key_));
    return std::filesystem::path(source_.name).parent_path() / Text();
  }

  int Whole(int least, int most) const {
    const std::optional<int64_t> value = node_->is_number() ? node_->value<int64_t>() : std::nullopt;
    if (!value || *value < least || *value > most) Need(Format("a whole number from {} to {}", least, most));
    return static_cast<int>(*value);
  }

  // Leaves `choice` alone if the key is not written.
  template <typename Choice>
  void Choose(Choice& choice) const {
    if (node_ != nullptr) choice = static_cast<Choice>(IndexIn(WordsFor(choice)));
  }

  // Returns the index of this setting's text among `words`.
  template <typename Words>
  size_t IndexIn(const Words& words) const {
    const std::string word = Text();
    const auto found = std::ranges::find(words, word);
    if (found != words.end()) return found - words.begin();
    const std::vector<std::string> known(words.begin(), words.end());
    Need("one of " + QuotedList(known), Suggestion(word, known));
  }

 private:
  const toml::table& Table() const {
    if (!node_->is_table()) Need("a table");
    return *node_->as_table();
  }

  Source source_;
  std::string_view key_;
  const toml::node* node_;
};

}  // namespace assay
