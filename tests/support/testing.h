// What most test files need.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "assay/error.h"

namespace assay {

// The message of the Error that `function` throws.
template <typename Function>
std::string ErrorFrom(const Function& function) {
  try {
    function();
  } catch (const Error& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

#define EXPECT_ERROR(statement, text) EXPECT_THAT(ErrorFrom([&] { statement; }), testing::HasSubstr(text))

// A folder that is removed with all in it.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "assay-test-XXXXXX";
    path_ = mkdtemp(pattern.data());
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

// Real models and pictures, which a clone does not have. Tests run in the checkout's root.
inline std::filesystem::path SharedData() { return "../shared/data"; }

inline bool InContinuousIntegration() {
  const char* value = std::getenv("CI");
  return value != nullptr && std::string(value) == "true";
}

#define REQUIRE_SHARED_DATA()                                                 \
  if (!std::filesystem::exists(SharedData())) {                               \
    ASSERT_FALSE(InContinuousIntegration()) << SharedData() << " is missing"; \
    GTEST_SKIP() << SharedData() << " is missing";                            \
  }

}  // namespace assay
