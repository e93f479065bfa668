#include "recipe/picture_keys.h"

#include "tasks/keys.h"

namespace assay {
namespace {

constexpr int kLongestSide = 1 << 15;

template <typename T, typename Read>
void ReadPerChannel(const Setting& setting, int channels, std::array<T, 3>& values, const Read& read) {
  if (!setting) return;
  const std::vector<Setting> items = setting.Items();
  if (items.size() != 1 && items.size() != values.size()) setting.Need("one number, or a list of three");
  for (size_t i = 0; i < values.size(); ++i) values[i] = read(items[i % items.size()]);
  if (channels == 1 && (values[0] != values[1] || values[0] != values[2]))
    setting.Need("one number for a gray input");
}

template <typename T>
std::string PerChannelLine(std::string_view key, const std::array<T, 3>& values, int channels) {
  if (channels == 1 || (values[0] == values[1] && values[0] == values[2]))
    return Format("{} = {}\n", key, values[0]);
  return Format("{} = [{}, {}, {}]\n", key, values[0], values[1], values[2]);
}

}  // namespace

std::vector<std::string> PictureKeys() {
  return {"color",     "layout", "fit", "filter", "across_first", "pad",    "align",         "resize_to",
          "divide_by", "mean",   "std", "size",   "crop_offset",  "squash", "shortest_edge", "longest_edge"};
}

PictureRecipe ReadPictureRecipe(const Setting& table) {
  PictureRecipe input;
  table["color"].Choose(input.color);
  table["layout"].Choose(input.layout);
  table["fit"].Choose(input.fit);
  table["filter"].Choose(input.filter);
  table["align"].Choose(input.align);
  table["crop_offset"].Choose(input.crop_offset);

  const bool pads = input.fit == Fit::kLetterbox || input.fit == Fit::kFitHeight;
  for (const char* key : {"pad", "align"})
    table[key].AllowOnlyIf(pads, R"(fit = "letterbox" or "fit_height")");
  for (const char* key : {"resize_to", "crop_offset"})
    table[key].AllowOnlyIf(input.fit == Fit::kCenterCrop, R"(fit = "center_crop")");
  table["shortest_edge"].AllowOnlyIf(input.fit == Fit::kPad, R"(fit = "pad")");

  const int channels = ChannelsOf(input);
  ReadPerChannel(table["pad"], channels, input.pad, [](const Setting& item) { return item.Whole(0, 255); });
  ReadPerChannel(table["mean"], channels, input.mean, [](const Setting& item) { return item.Number(); });
  ReadPerChannel(table["std"], channels, input.std, [](const Setting& item) { return item.Positive(); });
  table["across_first"].AllowOnlyIf(IsPillow(input.filter), "a Pillow filter");
  if (const Setting order = table["across_first"]) input.across_first = order.Flag();
  if (const Setting side = table["resize_to"]) input.resize_to = side.Whole(1, kLongestSide);
  table["squash"].AllowOnlyIf(input.resize_to > 0, "resize_to");
  if (const Setting squash = table["squash"]) input.squash = squash.Flag();
  if (const Setting side = table["shortest_edge"]) input.shortest_edge = side.Whole(1, kLongestSide);
  table["longest_edge"].AllowOnlyIf(input.shortest_edge > 0, "shortest_edge");
  if (const Setting side = table["longest_edge"]) input.longest_edge = side.Whole(1, kLongestSide);
  if (const Setting divisor = table["divide_by"]) input.divide_by = divisor.Positive();
  if (const Setting size = table["size"]) {
    const std::vector<Setting> sides = size.Items();
    if (sides.empty() || sides.size() > 2) size.Need("[height, width]");
    input.size =
        Size{.height = sides.front().Whole(1, kLongestSide), .width = sides.back().Whole(1, kLongestSide)};
  }
  return input;
}

std::string PictureLines(const PictureRecipe& input) {
  const int channels = ChannelsOf(input);
  std::string text = ChoiceLine("color", input.color) + ChoiceLine("layout", input.layout);
  if (input.size) text += Format("size = [{}, {}]\n", input.size->height, input.size->width);
  text += ChoiceLine("fit", input.fit);
  if (input.fit == Fit::kLetterbox || input.fit == Fit::kFitHeight) {
    text += PerChannelLine("pad", input.pad, channels) + ChoiceLine("align", input.align);
  }
  if (input.fit == Fit::kCenterCrop) {
    if (input.resize_to != 0) text += Format("resize_to = {}\n", input.resize_to);
    if (input.squash) text += "squash = true\n";
    if (input.crop_offset != CropOffset::kRound) text += ChoiceLine("crop_offset", input.crop_offset);
  }
  if (input.fit == Fit::kPad) {
    if (input.shortest_edge != 0) text += Format("shortest_edge = {}\n", input.shortest_edge);
    if (input.longest_edge != 0) text += Format("longest_edge = {}\n", input.longest_edge);
  }
  if (input.across_first && IsPillow(input.filter)) text += "across_first = true\n";
  text += ChoiceLine("filter", input.filter) + Format("divide_by = {}\n", input.divide_by);
  return text + PerChannelLine("mean", input.mean, channels) + PerChannelLine("std", input.std, channels);
}

}  // namespace assay
