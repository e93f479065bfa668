// The replies of the Open Inference Protocol, with Triton's binary tensors.
#pragma once

#include "server/infer_request.h"

namespace assay::server {

Reply InferReply(const std::string& model, const InferRequest& request, const NamedTensors& outputs);
Reply InferReply(const std::string& model, const InferRequest& request,
                 const std::vector<std::string>& results);

// A flat JSON list. What is not finite is null.
std::string FormatElements(const Tensor& tensor);

}  // namespace assay::server
