#include "base/memory.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "base/error.h"

namespace assay {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

std::shared_ptr<void> Allocate(size_t bytes, size_t alignment) {
  // Linux grants more than it has, and kills the process when the pages are touched.
  static const auto installed = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  void* data = nullptr;
  if (bytes > installed || posix_memalign(&data, alignment, bytes + 1) != 0) {
    ThrowUnavailable(
        "not enough memory: {} MB more are needed, of this machine's {} MB; use a smaller batch or size",
        bytes >> 20, installed >> 20);
  }
  return {data, std::free};
}

}  // namespace

std::shared_ptr<void> AllocateAligned(size_t bytes) { return Allocate(bytes, kAlignment); }

std::shared_ptr<void> AllocateResident(size_t bytes) {
  if (bytes < kHugePage) return AllocateAligned(bytes);
  std::shared_ptr<void> data = Allocate(bytes, kHugePage);
  madvise(data.get(), bytes, MADV_HUGEPAGE);
  return data;
}

void DiscardPages(std::span<char> bytes) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  void* start = bytes.data();
  size_t size = bytes.size();
  if (std::align(page, page, start, size) != nullptr) madvise(start, size / page * page, MADV_DONTNEED);
}

void ReturnFreedMemory(size_t bytes) {
  if (bytes >= kHugePage) malloc_trim(0);
}

int64_t MemoryOfProcess(const std::string& field) {
  std::ifstream status("/proc/self/status");
  int64_t kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == field + ':') status >> kilobytes;
  }
  return kilobytes << 10;
}

}  // namespace assay
