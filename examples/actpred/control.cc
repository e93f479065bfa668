// A control loop, with a folder of frames for its camera.
#include <assay/assay.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: example-control ENGINE FRAMES");

  assay::Policy policy(argv[1]);
  std::vector<float> action(policy.action_size());
  for (const std::filesystem::path& frame : assay::ListPictures(argv[2])) {
    policy.Step(assay::ReadPicture(frame), action);
    for (const float joint : action) std::cout << joint << ' ';
    std::cout << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
