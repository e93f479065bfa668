#include "base/layout.h"

#include <array>
#include <numeric>

#include "support/random.h"
#include "support/tensors.h"
#include "support/testing.h"

namespace assay {
namespace {

using testing::ElementsAre;

// The position in memory of each element, row-major.
std::vector<float> Positions(const Layout& layout) {
  std::vector<float> memory(1000);
  std::iota(memory.begin(), memory.end(), 0.0F);
  return FloatsOf(Materialize(Tensor::From({1000}, memory), layout));
}

TEST(Layout, ViewsNameTheRightElements) {
  const Layout matrix = Layout::Dense({2, 3});
  EXPECT_THAT(Positions(matrix.Transposed({1, 0})), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(Positions(matrix.Sliced(1, 2, 2, -2)), ElementsAre(2, 0, 5, 3));
  EXPECT_THAT(Positions(matrix.Sliced(1, 1, 1).BroadcastTo({2, 2})), ElementsAre(1, 1, 4, 4));
  EXPECT_THAT(Positions(Layout::Dense({1, 2, 1, 3}, ChannelsLast(4))), ElementsAre(0, 2, 4, 1, 3, 5));
}

TEST(Layout, RefusesShapesThatDoNotBroadcast) {
  EXPECT_EQ(Broadcast({3, 1}, {2, 1, 4}), (Shape{2, 3, 4}));
  EXPECT_ERROR(Broadcast({3}, {4}), "[3] and [4] do not broadcast");
  EXPECT_ERROR(Layout::Dense({2, 3}).BroadcastTo({3}), "cannot be broadcast");
}

TEST(Layout, APicturesPixelsMergeButNotWithItsChannels) {
  const Layout picture = Layout::Dense({1, 4, 2, 3}, ChannelsLast(4));
  EXPECT_TRUE(picture.Reshaped({1, 4, 6}));
  EXPECT_FALSE(picture.Reshaped({1, 24}));
}

TEST(Layout, AReshapeKeepsTheElementsInOrder) {
  int reshaped = 0;
  ForEachSeed(300, [&](Random& random) {
    Layout layout = Layout::Dense({2, 1, 6, 4}, random.Permutation(4));
    if (random.OneIn(2)) layout = layout.Sliced(2, 5, 6, -1);
    Shape target(random.Between(1, 5), 1);
    for (const int factor : {2, 2, 2, 2, 3}) target[random.Between(0, std::ssize(target) - 1)] *= factor;
    if (const std::optional<Layout> result = layout.Reshaped(target)) {
      EXPECT_EQ(Positions(*result), Positions(layout));
      ++reshaped;
    }
  });
  EXPECT_GT(reshaped, 10);
}

TEST(Layout, CoalescingMergesOnlyWhatEveryLayoutAllows) {
  const Shape shape = {2, 4, 3, 5};
  std::array layouts = {Layout::Dense(shape, ChannelsLast(4)), Layout::Dense({4, 1, 1}).BroadcastTo(shape)};
  Coalesce(layouts);
  EXPECT_EQ(layouts[0], Layout::Dense({30, 4}));
  EXPECT_THAT(layouts[1].strides, ElementsAre(0, 1));
}

}  // namespace
}  // namespace assay
