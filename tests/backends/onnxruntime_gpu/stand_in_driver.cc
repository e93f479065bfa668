// As much of NVIDIA's driver as names a GPU. ASSAY_STAND_IN_GPU is that name, or "none".
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

const char* GpuName() {
  const char* name = std::getenv("ASSAY_STAND_IN_GPU");
  return name == nullptr ? "none" : name;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are the driver's names.
extern "C" int cuInit(unsigned /*flags*/) { return std::strcmp(GpuName(), "none") == 0 ? 100 : 0; }

extern "C" int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return 0;
}

extern "C" int cuDeviceGetName(char* name, int size, int /*device*/) {
  return std::snprintf(name, size, "%s", GpuName()) < 0 ? 1 : 0;
}

// Compute capability 8.7.
extern "C" int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  *value = attribute == 75 ? 8 : 7;
  return 0;
}

// The real CUDA provider cannot be loaded unless these exist. Each returns CUDA_ERROR_NOT_SUPPORTED.
#define UNSUPPORTED(name) \
  extern "C" int name() { return 801; }
UNSUPPORTED(cuCtxGetCurrent)
UNSUPPORTED(cuCtxPopCurrent_v2)
UNSUPPORTED(cuCtxPushCurrent_v2)
UNSUPPORTED(cuCtxSetCurrent)
UNSUPPORTED(cuDevicePrimaryCtxRelease_v2)
UNSUPPORTED(cuDevicePrimaryCtxRetain)
UNSUPPORTED(cuDeviceTotalMem_v2)
UNSUPPORTED(cuGetErrorName)
UNSUPPORTED(cuGetErrorString)
UNSUPPORTED(cuMemGetInfo_v2)
UNSUPPORTED(cuTensorMapEncodeTiled)
// NOLINTEND(readability-identifier-naming)
