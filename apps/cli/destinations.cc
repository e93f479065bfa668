#include "cli/destinations.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <functional>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "assay/video.h"
#include "cli/console.h"

namespace assay::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kFrameDigits = 6;

// As a video's frames are named: "000012_mask.png".
bool NamesFrame(const fs::path& path) {
  const std::string name = path.filename();
  const size_t digits = name.find_first_not_of("0123456789");
  return digits >= kFrameDigits && digits != std::string::npos &&
         (name.substr(digits) == "_mask.png" || name.substr(digits) == "_outputs.npz" ||
          name.substr(digits) == "_depth.npy");
}

// Returns the file, or a frame in that folder, if it is there and is not ours. A data set's labels, for one,
// are named as our masks are.
std::optional<fs::path> FindForeign(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_regular_file(path, ignored) && !IsWrittenByAssay(path)) return path;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, ignored)) {
    if (NamesFrame(entry.path()) && !IsWrittenByAssay(entry.path())) return entry.path();
  }
  return std::nullopt;
}

// The files that are spoken for.
class Claims {
 public:
  void Add(const fs::path& path) { paths_.insert(RealPath(path)); }
  bool Has(const fs::path& path) const { return paths_.contains(RealPath(path)); }

  // Claims all of the destination's files, or none.
  bool TryAdd(const Destination& destination) {
    std::vector<fs::path> files;
    std::ranges::remove_copy(destination.All(), std::back_inserter(files), fs::path());
    if (std::ranges::any_of(files, [&](const fs::path& file) { return Has(file); })) return false;
    for (const fs::path& file : files) Add(file);
    return true;
  }

 private:
  std::set<fs::path> paths_;
};

Destination WithSuffixes(const std::string& stem, TaskTraits traits) {
  const auto named = [&](bool is_written, const char* suffix) { return is_written ? stem + suffix : ""; };
  return {named(traits.draws(), "_overlay.jpg"), named(traits.has_mask, "_mask.png"),
          named(traits.has_tensors, "_outputs.npz"), named(traits.has_depth, "_depth.npy")};
}

Destination InFile(const fs::path& file, TaskTraits traits) {
  const std::string extension = LowerExtension(file);
  if (traits.has_tensors && extension == ".npz") return {.tensors = file};
  if (traits.has_depth && extension == ".npy") return {.depth = file};
  if (!traits.draws() && !traits.has_embedding)
    Refuse("cannot write tensors to '{}': give a folder or an .npz file", file.string());
  if (extension != ".png" && extension != ".jpg" && extension != ".jpeg") {
    Refuse(
        "cannot write a picture to '{}': give a folder, {}a .png or a .jpg file. For JSON lines, give --json "
        "> FILE",
        file.string(), std::string_view(traits.has_depth ? "an .npy, " : ""));
  }
  if (traits.has_depth)
    return {.overlay = file, .depth = WithSuffixes(fs::path(file).replace_extension(), traits).depth};
  if (!traits.has_mask) return {.overlay = file};
  if (extension == ".png") return {.mask = file};
  return {.overlay = file, .mask = WithSuffixes(fs::path(file).replace_extension(), traits).mask};
}

using Naming = std::function<Destination(const std::string& stem)>;

void InFolder(std::span<Job> jobs, const Naming& naming, const fs::path& folder, Claims& claims) {
  bool has_warned = false;
  const auto claim = [&](Job& job, const std::string& tag) {
    // Escaped, because a name that is not UTF-8 could not be told to the caller in JSON.
    const std::string stem = Escaped(fs::path(job.name).replace_extension().string() + tag, "%");
    job.destination = naming(folder / stem);
    for (const fs::path& path : job.destination.All()) {
      const std::optional<fs::path> foreign = FindForeign(path);
      if (!foreign) continue;
      if (!std::exchange(has_warned, true))
        PrintWarning(
            Format("'{}' is not Assay's, and may be a label: such files are kept, and ours get a number",
                   foreign->string()));
      return false;
    }
    return claims.TryAdd(job.destination);
  };
  // Plain names go first, so that "a.png" does not take "a-2" from a picture that is really called so.
  std::vector<Job*> clashing;
  for (Job& job : jobs) {
    if (!claim(job, "")) clashing.push_back(&job);
  }
  std::map<fs::path, int> clashes;
  for (Job* job : clashing) {
    int& count = clashes[job->name];
    bool claimed = false;
    while (!claimed) claimed = claim(*job, Format("-{}", ++count + 1));
  }
}

Naming PictureNaming(TaskTraits traits) {
  return [traits](const std::string& stem) { return WithSuffixes(stem, traits); };
}

bool HasFiles(TaskTraits traits) { return traits.has_mask || traits.has_tensors || traits.has_depth; }

fs::path NewTemporaryFolder() {
  std::string folder = fs::temp_directory_path() / "assay-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    const std::string cause = std::generic_category().message(errno);
    Refuse("cannot create '{}': {}; give -o FOLDER", folder, cause);
  }
  PrintProgress(Format("writing to {}; -o chooses another folder", folder));
  return folder;
}

// Throws unless the output can be written without harm to them.
Claims ClaimInputs(std::span<const Job> jobs, const fs::path& output, const fs::path& engine) {
  Claims claims;
  claims.Add(engine);
  for (const Job& job : jobs) claims.Add(job.input);
  if (claims.Has(output)) Refuse("-o '{}' would overwrite an input; give another name", output.string());
  std::error_code ignored;
  if (!NamesFile(output) && fs::exists(output, ignored) && !fs::is_directory(output, ignored))
    Refuse("cannot write into '{}': it is not a folder; give -o another name", output.string());
  if (NamesFile(output) && jobs.size() != 1)
    Refuse("-o '{}' names one file, but there are {} inputs; give a folder", output.string(), jobs.size());
  return claims;
}

}  // namespace

// Formats that we do not write are listed too: they should be refused, not become a folder's name.
bool NamesFile(const fs::path& output) {
  const std::set<std::string> extensions = {".png", ".jpg",  ".jpeg", ".npz",  ".npy",   ".bmp", ".gif",
                                            ".tif", ".tiff", ".webp", ".json", ".jsonl", ".csv", ".txt"};
  std::error_code ignored;
  return !fs::is_directory(output, ignored) &&
         (extensions.contains(LowerExtension(output)) || (output.has_extension() && LooksLikeVideo(output)));
}

void ChooseDestinations(std::span<Job> jobs, TaskTraits traits, const fs::path& output,
                        const fs::path& engine) {
  Claims claims = ClaimInputs(jobs, output, engine);
  if (!NamesFile(output)) {
    InFolder(jobs, PictureNaming(traits), output, claims);
    return;
  }
  Destination& destination = jobs.front().destination;
  destination = InFile(output, traits);
  if (!claims.TryAdd(destination)) {
    Refuse("the mask '{}' would overwrite an input; give another name", destination.mask.string());
  }
  for (const fs::path& beside : {destination.mask, destination.depth}) {
    if ((beside != output || beside == destination.depth) && FindForeign(beside))
      Refuse("'{}' is not Assay's, and may be a label: give -o another name", beside.string());
  }
}

fs::path ChooseEmbeddingsFile(const fs::path& output) {
  std::error_code ignored;
  if (output.empty() || (NamesFile(output) && LowerExtension(output) != ".npz" && LooksLikePicture(output)))
    return {};
  if (NamesFile(output) ? LowerExtension(output) != ".npz"
                        : fs::exists(output, ignored) && !fs::is_directory(output, ignored))
    Refuse(
        "cannot write embeddings to '{}': give a folder or an .npz file. For JSON lines, give --json > FILE",
        output.string());
  const fs::path file = NamesFile(output) ? output : output / "embeddings.npz";
  if (FindForeign(file))
    Refuse("'{}' is not Assay's, and the embeddings would replace it: give -o another name", file.string());
  return file;
}

void ChooseTemporaryDestinations(std::span<Job> jobs, TaskTraits traits) {
  if (!HasFiles(traits)) return;
  Claims claims;
  InFolder(jobs, PictureNaming(traits), NewTemporaryFolder(), claims);
  for (Job& job : jobs) job.destination.overlay.clear();
}

Destination VideoDestination::OfFrame(int64_t index, TaskTraits traits) const {
  Destination destination =
      frames.empty() ? Destination() : WithSuffixes(frames / Format("{:0{}}", index, kFrameDigits), traits);
  destination.overlay.clear();
  return destination;
}

void VideoDestination::RemoveEarlierFrames() const {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(frames, ignored)) {
    if (NamesFrame(entry.path()) && IsWrittenByAssay(entry.path())) fs::remove(entry.path());
  }
}

std::vector<VideoDestination> ChooseVideoDestinations(std::span<Job> jobs, TaskTraits traits,
                                                      const fs::path& output, const fs::path& engine,
                                                      bool json) {
  Claims claims = output.empty() ? Claims() : ClaimInputs(jobs, output, engine);
  const bool is_file = NamesFile(output);
  if (is_file && !NamesVideoFile(output)) {
    Refuse(
        "cannot write a video to '{}': give a folder, or an .mp4, .mov, .mkv, .webm or .avi file. For JSON "
        "lines, give --json > FILE",
        output.string());
  }
  if (traits.has_embedding && !output.empty())
    Refuse("a video's embeddings go to JSON lines: give --json > FILE, and leave out -o");
  if (is_file && !traits.draws()) Refuse("raw tensors cannot be drawn on a video: give -o a folder");
  const bool is_folder = !output.empty() && !is_file;
  const bool has_frames = HasFiles(traits) && (is_folder || json);
  const Naming naming = [](const std::string& stem) {
    return Destination{stem + "_overlay.mp4", stem + "_frames"};
  };
  if (is_folder || has_frames) InFolder(jobs, naming, is_folder ? output : NewTemporaryFolder(), claims);
  std::vector<VideoDestination> destinations;
  for (const Job& job : jobs) {
    VideoDestination& destination =
        destinations.emplace_back(is_file ? output : "", has_frames ? job.destination.mask : "");
    if (is_folder && traits.draws()) destination.video = job.destination.overlay;
  }
  return destinations;
}

std::vector<fs::path> ChooseTrackFiles(std::span<const fs::path> names, const fs::path& mot) {
  if (mot.empty()) return {};
  std::vector<fs::path> files;
  if (NamesFile(mot)) {
    if (LowerExtension(mot) != ".txt")
      Refuse("cannot write tracks to '{}': give a folder or a .txt file", mot.string());
    if (names.size() != 1) {
      Refuse("'{}' names one file, but there are {} videos or folders to track; give --mot a folder",
             mot.string(), names.size());
    }
    files.push_back(mot);
  } else {
    std::set<fs::path> taken;
    for (const fs::path& name : names) {
      const std::string stem = Escaped(name.string(), "%");
      fs::path file = mot / (stem + ".txt");
      for (int count = 2; !taken.insert(file).second; ++count) file = mot / Format("{}-{}.txt", stem, count);
      files.push_back(file);
    }
  }
  for (const fs::path& file : files) MotWriter::Check(file);
  return files;
}

std::string LowerExtension(const fs::path& path) {
  std::string extension = path.extension();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

fs::path RealPath(const fs::path& path) {
  const fs::path absolute = fs::absolute(path);
  std::error_code problem;
  const fs::path real = fs::weakly_canonical(absolute, problem);
  return problem ? absolute.lexically_normal() : real;
}

}  // namespace assay::cli
