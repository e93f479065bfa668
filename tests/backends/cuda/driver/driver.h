// A stand-in for NVIDIA's driver, under which the real cuda module runs on a machine without a GPU.
//
// Preloaded, it answers the CUDA runtime's calls, keeps device memory on the host, and computes there: our
// kernels by their own bodies, and the libraries' calls from their descriptors. The real cuDNN still
// validates descriptors, picks engines, compiles kernels and serialises plans, for a GPU that is only
// described to it. None of this shows speed, or a fault that only device code has.
//
//   ASSAY_STAND_IN_GPU      H100, T4 or Orin
//   ASSAY_STAND_IN_LOG      a file that gains "compile" for each kernel that is compiled, "time" for each
//   timing, and
//                           "graph N" for each other launch of a graph, of N kernels and library calls
//   ASSAY_STAND_IN_DRY      if set, nothing is computed, so that full-size models can be planned
//   ASSAY_STAND_IN_FAVOR    "cudnn" makes our tensor-core kernel lose every timing; otherwise all launches
//   take the
//                           same time
#pragma once

#include <cuda_runtime_api.h>

#include <cstdlib>
#include <fstream>
#include <functional>
#include <string>

namespace assay::stand_in {

inline std::string Setting(const std::string& name) {
  const char* value = std::getenv(("ASSAY_STAND_IN_" + name).c_str());
  return value == nullptr ? "" : value;
}

inline void Log(const std::string& line) { std::ofstream(Setting("LOG"), std::ios::app) << line << '\n'; }

// NVIDIA's published figures.
struct GpuModel {
  const char* key;
  const char* name;
  int architecture;
  int multiprocessors;
  int shared_bytes;  // The most that a block can have.
  int blocks;        // The most on one multiprocessor.
  int threads;       // Likewise.
  int clock_mhz;
  int memory_clock_mhz;
  int cache_megabytes;
  int gigabytes;
};

const GpuModel& ChosenGpu();

// Whether cuDNN is restoring a serialised plan on this thread. A kernel that it loads at any other time is
// new.
inline thread_local bool is_restoring_plan = false;

// Runs the work now, or adds it to the graph that the stream is capturing. While it is timed, it is not run.
void Launch(cudaStream_t stream, std::function<void()> work, float milliseconds = 1);

}  // namespace assay::stand_in
