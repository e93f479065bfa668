// The cuda back end on the host, as the module `hosted`, so that the gate and the commands can be run on it.
#include "backends/cuda/backend.h"
#include "backends/cuda/host_device.h"

namespace assay::cuda {

extern "C" const char* AssayModuleVersion() { return MODULE_VERSION; }

extern "C" const Backend* AssayBackend() {
  static const HostDevice kDevice(Accepts::kEverything);
  static const DeviceBackend kBackend(kDevice);
  return &kBackend;
}

}  // namespace assay::cuda
