// Telling a file, a camera and an address apart by their names.
#pragma once

#include <string>

namespace assay {

bool IsAddress(const std::string& source);

// The camera's device. Empty for anything else.
std::string CameraOf(const std::string& source);

// ":PASSWORD@" of an address, or nothing.
std::string PasswordIn(const std::string& source);
std::string Hiding(const std::string& password, std::string text);

}  // namespace assay
