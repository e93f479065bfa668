// WithoutLocalPaths.
#include <set>

#include "builder/stages.h"

namespace assay {
namespace {

// Returns the length of the folders at the start of `text`, as far as they exist on this machine.
size_t LengthOfFolders(std::string_view text) {
  size_t length = 0;
  std::error_code ignored;
  for (size_t slash = text.find('/', 1);
       slash != std::string_view::npos && std::filesystem::is_directory(text.substr(0, slash), ignored);
       slash = text.find('/', slash + 1))
    length = slash + 1;
  return length;
}

void RemoveFolders(std::string& text, const std::set<std::string>& scopes) {
  for (size_t at = text.find('/'); at != std::string::npos; at = text.find('/', at + 1)) {
    const bool starts_word =
        at == 0 || std::string_view(" \n'\"`(=").find(text[at - 1]) != std::string_view::npos;
    if (starts_word && !scopes.contains(text.substr(at, text.find('/', at + 1) - at)))
      text.erase(at, LengthOfFolders(std::string_view(text).substr(at)));
  }
}

}  // namespace

Manifest WithoutLocalPaths(Manifest manifest, const Graph& graph) {
  // PyTorch names nodes as paths are named: "/media/conv/Conv".
  std::set<std::string> scopes;
  for (const Node& node : graph.nodes) scopes.insert(node.name.substr(0, node.name.find('/', 1)));
  for (Manifest* size : EachSizeOf(manifest)) {
    for (Check& check : size->verdict.checks) RemoveFolders(check.message, scopes);
    RemoveFolders(size->backend_reason, scopes);
  }
  return manifest;
}

}  // namespace assay
