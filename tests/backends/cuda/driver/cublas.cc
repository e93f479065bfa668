// The few of cuBLASLt's calls that would need a device. Its descriptors are the real library's.
#include <cublasLt.h>

#include "backends/cuda/driver/driver.h"
#include "backends/cuda/operand.h"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): NVIDIA's
// names.
namespace assay::stand_in {
namespace {

template <typename T>
T AttributeOf(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t name) {
  T value{};
  size_t written = 0;
  cublasLtMatrixLayoutGetAttribute(layout, name, &value, sizeof(value), &written);
  return value;
}

bool IsTransposed(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t name) {
  int32_t value = 0;
  size_t written = 0;
  cublasLtMatmulDescGetAttribute(operation, name, &value, sizeof(value), &written);
  return value == CUBLAS_OP_T;
}

// Column-major, as the product sees it after any transposition.
struct Matrix {
  Matrix(const void* data, cublasLtMatrixLayout_t layout, bool is_transposed)
      : memory{const_cast<void*>(data),
               AttributeOf<uint32_t>(layout, CUBLASLT_MATRIX_LAYOUT_TYPE) == CUDA_R_16F},
        batch(AttributeOf<int32_t>(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT)),
        rows(AttributeOf<int64_t>(layout, CUBLASLT_MATRIX_LAYOUT_ROWS)),
        columns(AttributeOf<int64_t>(layout, CUBLASLT_MATRIX_LAYOUT_COLS)) {
    memory.strides[0] = AttributeOf<int64_t>(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
    memory.strides[is_transposed ? 2 : 1] = 1;
    memory.strides[is_transposed ? 1 : 2] = AttributeOf<int64_t>(layout, CUBLASLT_MATRIX_LAYOUT_LD);
    if (is_transposed) std::swap(rows, columns);
  }

  float At(int index, int row, int column) const { return memory.Load(memory.At(index, row, column, 0)); }

  cuda::Operand memory;
  int batch;
  int64_t rows;
  int64_t columns;
};

}  // namespace

extern "C" {

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  *handle = nullptr;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t /*handle*/) { return CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t /*operation*/,
                                              cublasLtMatrixLayout_t /*a*/, cublasLtMatrixLayout_t /*b*/,
                                              cublasLtMatrixLayout_t /*c*/, cublasLtMatrixLayout_t /*d*/,
                                              cublasLtMatmulPreference_t /*preference*/, int /*most*/,
                                              cublasLtMatmulHeuristicResult_t* results, int* count) {
  *results = {};
  *count = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t operation, const void* alpha,
                              const void* a_data, cublasLtMatrixLayout_t a_layout, const void* b_data,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* /*c_data*/,
                              cublasLtMatrixLayout_t /*c_layout*/, void* d_data,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* /*algorithm*/,
                              void* /*workspace*/, size_t /*workspace_bytes*/, cudaStream_t stream) {
  const Matrix a(a_data, a_layout, IsTransposed(operation, CUBLASLT_MATMUL_DESC_TRANSA));
  const Matrix b(b_data, b_layout, IsTransposed(operation, CUBLASLT_MATMUL_DESC_TRANSB));
  const Matrix d(d_data, d_layout, false);
  if (a.rows != d.rows || a.columns != b.rows || b.columns != d.columns) return CUBLAS_STATUS_INVALID_VALUE;
  if (*static_cast<const float*>(beta) != 0) return CUBLAS_STATUS_NOT_SUPPORTED;
  Launch(stream, [a, b, d, factor = *static_cast<const float*>(alpha)] {
    for (int index = 0; index < d.batch; ++index) {
      for (int row = 0; row < d.rows; ++row) {
        for (int column = 0; column < d.columns; ++column) {
          float sum = 0;
          for (int k = 0; k < a.columns; ++k) sum += a.At(index, row, k) * b.At(index, k, column);
          d.memory.Store(d.memory.At(index, row, column, 0), factor * sum);
        }
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

}  // extern "C"
}  // namespace assay::stand_in

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
