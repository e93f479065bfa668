// Computes an operation graph on the host, from the JSON in which cuDNN itself serialises it. It shares no
// code with the back end, so a descriptor that says something else than was meant gives a wrong answer.
#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <string>

namespace assay::stand_in {

// By the tensor's name, which is its id.
using Addresses = std::map<std::string, void*>;

// Whether exactly the tensors that are not virtual have an address, with the alignment that was promised.
bool AreAllBound(const nlohmann::json& graph, const Addresses& addresses);

void Compute(const nlohmann::json& graph, const Addresses& addresses);

}  // namespace assay::stand_in
