#include "lowering/offline_device.h"

#include "lowering/hailo/device.h"

namespace assay {

const OfflineDevice* FindOfflineDevice(const std::string& backend) {
  static const HailoDevice kHailo;
  return backend == kHailoBackend ? &kHailo : nullptr;
}

}  // namespace assay
