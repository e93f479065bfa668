#include "recipe/recipe.h"

namespace assay {

const std::map<std::string, std::string>& Presets() {
  static const std::map<std::string, std::string> kPresets = {
      {"imagenet", R"(task = "classify"
                      input.size = 224
                      input.fit = "center_crop"
                      input.resize_to = 256
                      input.filter = "pillow_bilinear"
                      input.mean = [0.485, 0.456, 0.406]
                      input.std = [0.229, 0.224, 0.225]
                      output.values = "logits")"},
      {"yolo", R"(task = "detect"
                  input = {size = 640, fit = "letterbox", pad = 114}
                  output.values = "probabilities")"},
      {"yolo-seg", R"(task = "instances"
                      input = {size = 640, fit = "letterbox", pad = 114})"},
      {"yolo-pose", R"(task = "pose"
                       input = {size = 640, fit = "letterbox", pad = 114})"},
      {"yolo-obb", R"(task = "obb"
                      input = {size = 640, fit = "letterbox", pad = 114})"},
      {"rtdetr", R"(task = "detect"
                    head = "detr"
                    input.size = 640
                    output.values = "probabilities")"},
      {"unet", R"(task = "segment"
                  input.filter = "pillow_bicubic"
                  output.values = "logits")"},
      {"raw-nhwc", R"(task = "classify"
                      input = {size = 320, layout = "nhwc", fit = "letterbox", pad = 128, divide_by = 1}
                      output.values = "probabilities")"},
  };
  return kPresets;
}

}  // namespace assay
