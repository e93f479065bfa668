// The commands, one a file. Each throws on bad input.
#pragma once

#include "cli/command_line.h"
#include "cli/console.h"

namespace assay::cli {

ExitStatus BuildCommand(Words words);
ExitStatus RunCommand(Words words);
ExitStatus VerifyCommand(Words words);
ExitStatus BenchCommand(Words words);
ExitStatus InspectCommand(Words words);
ExitStatus EvalCommand(Words words);
ExitStatus ExportCommand(Words words);
ExitStatus ServeCommand(Words words);
ExitStatus VersionCommand(Words words);

}  // namespace assay::cli
