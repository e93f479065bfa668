// Telling a file, a camera and an address apart by their names.
#pragma once

#include <string>

namespace assay {

bool IsAddress(const std::string& source);

// Returns the device's path if the source is a camera, and otherwise an empty string.
std::string CameraOf(const std::string& source);

// Returns the ":PASSWORD@" part of a URL, or an empty string.
std::string PasswordIn(const std::string& source);
std::string Hiding(const std::string& password, std::string text);

}  // namespace assay
