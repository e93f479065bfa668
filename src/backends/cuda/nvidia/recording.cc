#include "backends/cuda/nvidia/recording.h"

#include "backends/cuda/nvidia/status.h"

namespace assay::cuda {

std::mutex& RecordingMutex() {
  static std::mutex mutex;
  return mutex;
}

std::function<void()> RecordGraph(cudaStream_t stream, const std::function<void()>& work) {
  const std::scoped_lock lock(RecordingMutex());
  // Other threads' sessions may allocate meanwhile.
  Check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "starting to record");
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  cudaGraph_t graph = nullptr;
  const cudaError_t status = cudaStreamEndCapture(stream, &graph);
  const auto owned_graph = graph == nullptr ? nullptr : Owned(graph, cudaGraphDestroy);
  if (failure) std::rethrow_exception(failure);
  Check(status, "recording");

  cudaGraphExec_t executable = nullptr;
  Check(cudaGraphInstantiate(&executable, graph, 0), "preparing a replay");
  return [owned = Owned(executable, cudaGraphExecDestroy), stream] {
    Check(cudaGraphLaunch(owned.get(), stream), "replaying");
  };
}

}  // namespace assay::cuda
