// cuBLASLt's matrices are column-major, so it sees each of ours transposed. It is asked for C' = B' A'.
#include "backends/cuda/nvidia/calls.h"

namespace assay::cuda {
namespace {

constexpr std::string_view kDoing = "planning a matmul";

// `rows` and `columns` are ours.
auto LayoutOf(const LibraryMatrix& matrix, int64_t rows, int64_t columns, int64_t batch, bool half) {
  cublasLtMatrixLayout_t layout = nullptr;
  Check(cublasLtMatrixLayoutCreate(&layout, half ? CUDA_R_16F : CUDA_R_32F,
                                   matrix.is_transposed ? rows : columns,
                                   matrix.is_transposed ? columns : rows, matrix.leading),
        kDoing);
  auto owned = Owned(layout, cublasLtMatrixLayoutDestroy);
  const auto count = static_cast<int32_t>(batch);
  Check(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count, sizeof(count)),
        kDoing);
  Check(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                         &matrix.batch_stride, sizeof(int64_t)),
        kDoing);
  return owned;
}

// CUBLAS_COMPUTE_32F sums in FP32, and never uses TF32.
auto OperationOf(const MatmulProblem& problem) {
  cublasLtMatmulDesc_t operation = nullptr;
  Check(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F), kDoing);
  auto owned = Owned(operation, cublasLtMatmulDescDestroy);
  const auto set = [&](cublasLtMatmulDescAttributes_t name, const LibraryMatrix& matrix) {
    const int32_t value = matrix.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    Check(cublasLtMatmulDescSetAttribute(operation, name, &value, sizeof(value)), kDoing);
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, problem.right);
  set(CUBLASLT_MATMUL_DESC_TRANSB, problem.left);
  return owned;
}

auto PreferenceFor(const MatmulProblem& problem, int64_t most_workspace) {
  constexpr int64_t kEnoughWorkspace = 32 << 20;
  cublasLtMatmulPreference_t preference = nullptr;
  Check(cublasLtMatmulPreferenceCreate(&preference), kDoing);
  auto owned = Owned(preference, cublasLtMatmulPreferenceDestroy);
  const auto set = [&](cublasLtMatmulPreferenceAttributes_t name, auto value) {
    Check(cublasLtMatmulPreferenceSetAttribute(preference, name, &value, sizeof(value)), kDoing);
  };
  set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
      static_cast<uint64_t>(std::min(kEnoughWorkspace, most_workspace)));
  // Partial sums that are joined in place would be rounded to the result's type.
  set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, static_cast<uint32_t>(problem.right.alignment));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, static_cast<uint32_t>(problem.left.alignment));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, static_cast<uint32_t>(problem.result.alignment));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, static_cast<uint32_t>(problem.result.alignment));
  return owned;
}

}  // namespace

std::optional<LibraryCall> PlanWithCublas(cublasLtHandle_t handle, cudaStream_t stream,
                                          const MatmulProblem& problem, int64_t most_workspace) {
  const auto operation = OperationOf(problem);
  const auto left = LayoutOf(problem.left, problem.rows, problem.depth, problem.batch, problem.half);
  const auto right = LayoutOf(problem.right, problem.depth, problem.columns, problem.batch, problem.half);
  const auto result =
      LayoutOf(problem.result, problem.rows, problem.columns, problem.batch, problem.is_result_half);

  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
      handle, operation.get(), right.get(), left.get(), result.get(), result.get(),
      PreferenceFor(problem, most_workspace).get(), 1, &best, &found);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return std::nullopt;
  Check(status, kDoing);
  if (found == 0) return std::nullopt;

  const auto enqueue = [=](std::span<void* const> operands, void* workspace) {
    const float one = 1;
    const float zero = 0;
    Check(cublasLtMatmul(handle, operation.get(), &one, operands[1], right.get(), operands[0], left.get(),
                         &zero, operands[2], result.get(), operands[2], result.get(), &best.algo, workspace,
                         best.workspaceSize, stream),
          "running a matmul");
  };
  return LibraryCall{static_cast<int64_t>(best.workspaceSize), enqueue};
}

}  // namespace assay::cuda
