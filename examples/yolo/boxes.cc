// Prints the boxes that a detector finds in a picture.
#include <assay/assay.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: example-boxes ENGINE PICTURE");

  const assay::Engine engine(argv[1]);
  const assay::Picture picture = assay::ReadPicture(argv[2]);
  for (const assay::Box& box : engine.Run(picture).boxes) {
    std::cout << box.label << ' ' << box.score << " at " << box.xyxy[0] << ',' << box.xyxy[1] << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
