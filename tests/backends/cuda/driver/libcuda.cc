// The driver's calls that cuDNN looks up before it compiles kernels. It loads each kernel that it has
// compiled, but never launches one, since cudnn.cc computes in its place.
#include <elf.h>

#include <cstring>

#include "backends/cuda/driver/driver.h"

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names.
namespace {

constexpr int kSuccess = 0;
constexpr int kNotSupported = 801;

int GiveHandle(void** handle) {
  static int something = 0;
  *handle = &something;
  return kSuccess;
}

}  // namespace

extern "C" {

int cuDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return kSuccess;
}

int cuDeviceGetCount(int* count) {
  *count = 1;
  return kSuccess;
}

int cuGetErrorString(int /*status*/, const char** text) {
  *text = "the stand-in driver does not do that";
  return kSuccess;
}

int cuGetErrorName(int status, const char** text) { return cuGetErrorString(status, text); }

// What is not an ELF file is PTX, which a real driver would compile.
int cuLibraryLoadData(void** library, const void* code) {
  if (!assay::stand_in::is_restoring_plan || std::memcmp(code, ELFMAG, SELFMAG) != 0)
    assay::stand_in::Log("compile");
  return GiveHandle(library);
}

int cuLibraryGetKernel(void** kernel) { return GiveHandle(kernel); }
int cuLibraryUnload() { return kSuccess; }
int cuKernelSetAttribute() { return kSuccess; }

#define NOT_SUPPORTED(name) \
  int name() { return kNotSupported; }

NOT_SUPPORTED(cuCtxGetCurrent)
NOT_SUPPORTED(cuCtxGetLimit)
NOT_SUPPORTED(cuCtxPopCurrent)
NOT_SUPPORTED(cuCtxPushCurrent)
NOT_SUPPORTED(cuDeviceGet)
NOT_SUPPORTED(cuDeviceGetAttribute)
NOT_SUPPORTED(cuFuncGetName)
NOT_SUPPORTED(cuFuncSetAttribute)
NOT_SUPPORTED(cuGraphAddDependencies)
NOT_SUPPORTED(cuGraphAddDependencies_v2)
NOT_SUPPORTED(cuGraphAddKernelNode_v2)
NOT_SUPPORTED(cuGraphKernelNodeSetAttribute)
NOT_SUPPORTED(cuGraphKernelNodeSetParams_v2)
NOT_SUPPORTED(cuGraphNodeGetDependentNodes)
NOT_SUPPORTED(cuKernelGetAttribute)
NOT_SUPPORTED(cuLaunchCooperativeKernel)
NOT_SUPPORTED(cuLaunchKernel)
NOT_SUPPORTED(cuLaunchKernelEx)
NOT_SUPPORTED(cuLibraryLoadFromFile)
NOT_SUPPORTED(cuLinkAddData)
NOT_SUPPORTED(cuLinkComplete)
NOT_SUPPORTED(cuLinkCreate)
NOT_SUPPORTED(cuLinkDestroy)
NOT_SUPPORTED(cuModuleGetFunction)
NOT_SUPPORTED(cuModuleLoadData)
NOT_SUPPORTED(cuOccupancyMaxActiveClusters)
NOT_SUPPORTED(cuOccupancyMaxPotentialClusterSize)
NOT_SUPPORTED(cuStreamGetCtx)

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
