// Taking pictures from their files, through an engine in batches, to the files of their results.
#pragma once

#include <functional>
#include <span>

#include "assay/engine.h"
#include "cli/run_job.h"

namespace assay::cli {

using Report = std::function<void(const Job&, const Outcome&)>;

// Calls `report` for each job in order, once its files are written. A picture that cannot be read or run
// has an error in its outcome, and the rest go on. A file that cannot be written throws.
void RunPictures(const Engine& engine, const RunOptions& options, std::span<const Job> jobs,
                 const Report& report);

void WriteFiles(const Destination& destination, PictureView picture, const Result& result);

}  // namespace assay::cli
