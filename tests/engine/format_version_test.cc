#include <gtest/gtest.h>

#include "engine/manifest.h"

namespace assay {
namespace {

int FormatOfRecipe(const std::string& recipe) { return OldestFormatFor({.recipe = recipe}); }

TEST(FormatVersionTest, RecipesThatOldReleasesReadKeepTheirFormat) {
  EXPECT_EQ(FormatOfRecipe(""), 1);
  EXPECT_EQ(FormatOfRecipe("task = 'detect'\nhead = 'yolov8'\n[inputs.x]\nfit = 'letterbox'\npad = 0"), 1);
  EXPECT_EQ(FormatOfRecipe("task = 'policy'\n[inputs.'a.b']\nfeed = 'history'\nrest = 0"), 1);
}

TEST(FormatVersionTest, ALaterTaskKeyOrWordNeedsFormat3) {
  for (const char* recipe :
       {"task = 'pose'", "task = 'detect'\nhead = 'detr'", "task = 'detect'\nkeep_tensors = true",
        "task = 'detect'\n[inputs.x]\nfeed = 'picture'", "task = 'detect'\n[outputs.y]\nrole = 'labels'",
        "task = 'classify'\n[inputs.x]\nfit = 'center_crop'\nresize_to = [256, 256]",
        "task = 'segment'\n[outputs.y]\nmulti_label = true"})
    EXPECT_EQ(FormatOfRecipe(recipe), 3) << recipe;
}

}  // namespace
}  // namespace assay
