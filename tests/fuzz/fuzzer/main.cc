// libFuzzer's entry points. ASSAY_READER names the reader.
#include <cstdint>
#include <cstdlib>

#include "fuzz/fuzzer/mutate.h"
#include "fuzz/readers.h"

// NOLINTBEGIN(misc-use-internal-linkage)
extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  std::mt19937 random(seed);
  std::string bytes(data, data + size);
  if (random() % 4 != 0 && (assay::MutateOnnx(bytes, random) || assay::MutateJson(bytes, random)))
    return bytes.copy(reinterpret_cast<char*>(data), room);
  return LLVMFuzzerMutate(data, size, room);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const char* const kName = std::getenv("ASSAY_READER");
  static const assay::Reader kReader = assay::Readers().at(kName == nullptr ? "" : kName);
  assay::ReadOrRefuse(kReader, {reinterpret_cast<const char*>(data), size});
  return 0;
}
}
// NOLINTEND(misc-use-internal-linkage)
