// Each of our readers as a function of bytes, for the fuzzer and for the test of what it has found.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace assay {

// It goes on to use what it has read, since a reader's fault is often to accept too much.
using Reader = void (*)(std::string_view bytes);

// By name. They run in the checkout's root.
const std::map<std::string, Reader>& Readers();

// Returns if the reader accepts the bytes, or refuses them as bad input. Any other exception comes out.
void ReadOrRefuse(Reader reader, std::string_view bytes);

}  // namespace assay
