#include "base/hash.h"

#include <xxhash.h>

#include "base/error.h"

namespace assay {

std::string HashOf(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return Format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace assay
