// libFuzzer's entry points. ASSAY_READER names the reader.
#include <cstdint>
#include <cstdlib>
#include <new>

#include "fuzz/fuzzer/mutate.h"
#include "fuzz/readers.h"

namespace {

thread_local bool is_reading = false;

}  // namespace

// A few bytes can declare a valid picture of 200 million pixels, and the fuzzer would spend its time on
// those.
void* operator new(size_t size) {  // NOLINT(misc-new-delete-overloads): the sanitizer's delete frees it.
  constexpr size_t kMostBytes = 8 << 20;
  void* memory = is_reading && size > kMostBytes ? nullptr : std::malloc(size);
  return memory != nullptr ? memory : throw std::bad_alloc();
}

// NOLINTBEGIN(misc-use-internal-linkage, readability-identifier-naming, bugprone-reserved-identifier)
extern "C" {

const char* __asan_default_options() { return "alloc_dealloc_mismatch=0"; }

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
  is_reading = true;
  assay::ReadOrRefuse(kReader, {reinterpret_cast<const char*>(data), size});
  is_reading = false;
  return 0;
}
}
// NOLINTEND(misc-use-internal-linkage, readability-identifier-naming, bugprone-reserved-identifier)
