#include "tasks/keys.h"

namespace assay {

OutputRecipe TaskRunner::ReadOutput(const Setting& table, const Recipe& /*recipe*/) const {
  return ReadScoresOutput(table);
}

std::string TaskRunner::FormatOutput(const OutputRecipe& output) const { return FormatScoresOutput(output); }

OutputRecipe ReadScoresOutput(const Setting& table, OutputRecipe output, bool takes_indices) {
  table["layout"].Choose(output.layout);
  table["values"].Choose(output.values);
  table["role"].Choose(output.role);
  table["units"].Choose(output.units);
  if (const Setting format = table["box_format"]) format.Choose(output.box_format.emplace());
  if (output.values == Values::kIndices && !takes_indices) {
    table["values"].Refuse(R"(values = "indices" is only for task = "segment")");
  }
  if (const Setting threshold = table["threshold"]) output.threshold = threshold.Probability();
  if (const Setting multi_label = table["multi_label"]) output.multi_label = multi_label.Flag();
  if (const Setting index = table["background"])
    output.background = index.Whole(0, std::numeric_limits<int>::max());
  return output;
}

std::string FormatScoresOutput(const OutputRecipe& output, const OutputRecipe& usual, bool is_mask) {
  std::string text;
  if (output.role != usual.role) text += ChoiceLine("role", output.role);
  if (is_mask || output.layout != usual.layout) text += ChoiceLine("layout", output.layout);
  if (output.role == Role::kWhole || output.role == Role::kScores || output.values != usual.values)
    text += ChoiceLine("values", output.values);
  if (is_mask || output.threshold != usual.threshold) text += Format("threshold = {}\n", output.threshold);
  if (output.multi_label) text += "multi_label = true\n";
  if (output.role == Role::kBoxes || output.box_format || output.units != usual.units)
    text += ChoiceLine("units", output.units);
  if (output.box_format) text += ChoiceLine("box_format", *output.box_format);
  if (output.background) text += Format("background = {}\n", *output.background);
  return text;
}

std::string QuotedForToml(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < ' ' || code == 0x7F) {
      quoted += Format("\\u{:04X}", int{code});
      continue;
    }
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return quoted + '"';
}

std::string NumberLine(std::string_view key, std::span<const float> numbers) {
  std::vector<std::string> items;
  for (const float number : numbers) items.push_back(Format("{}", number));
  if (items.empty()) return {};
  return items.size() == 1 ? Format("{} = {}\n", key, items[0])
                           : Format("{} = [{}]\n", key, Join(items, ", "));
}

std::string NormalizationLines(const Normalization& normalization) {
  return NumberLine("mean", normalization.mean) + NumberLine("std", normalization.std);
}

Normalization ReadNormalization(const Setting& table, bool is_output) {
  Normalization normalization;
  if (const Setting mean = table["mean"]) normalization.mean = mean.Numbers();
  if (const Setting deviation = table["std"])
    normalization.std = deviation.Numbers(is_output ? &Setting::NotNegative : &Setting::Positive);
  return normalization;
}

}  // namespace assay
