// assay serve
#include <malloc.h>

#include <cstdlib>
#include <thread>

#include "assay/server.h"
#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/signals.h"

namespace assay::cli {

ExitStatus ServeCommand(Words words) {
  std::vector<std::filesystem::path> engines;
  ServerOptions options = {.warn = PrintWarning};
  bool json = false;
  const std::vector<Flag> flags = {
      {.names = "ENGINE",
       .help = "Engine files. A model's name is its file's stem",
       .take = [&](const std::string& text) { engines.emplace_back(text); },
       .repeats = true},
      {"--host", "ADDRESS", "Where to listen (default: 127.0.0.1; 0.0.0.0 is open to the network)",
       Into(options.host)},
      {"--port", "N", "The port (default: 8000; 0 takes a free one)",
       [&](const std::string& text) { options.port = ParseWhole(text, 0, UINT16_MAX); }},
      {"--token", "TEXT", "Require this bearer token (default: ASSAY_TOKEN, which other users cannot see)",
       Into(options.token)},
      {"--queue", "N", "The requests that may wait for each engine (default: 64)",
       [&](const std::string& text) { options.queue = ParseWhole(text, 1); }},
      {"--max-request", "SIZE", "The largest request (default: 64M)",
       [&](const std::string& text) { options.max_request = ParseBytes(text); }},
      {"--timeout", "SECONDS",
       "For a request to arrive, to wait in the queue, and for its reply to leave (default: 30)",
       [&](const std::string& text) { options.timeout = ParseSeconds(text); }},
      ThreadsFlag(options.threads),
      JsonFlag(json),
  };
  if (!ParseFlags({"assay serve", "Serves engines over HTTP, by the Open Inference Protocol.",
                   "yolo.assay unet.assay --port 8000"},
                  flags, words))
    return kFine;
  if (const char* token = std::getenv("ASSAY_TOKEN"); token != nullptr && options.token.empty()) {
    if (*token == '\0') Refuse("ASSAY_TOKEN is empty: give it the token, or unset it to serve without one");
    options.token = token;
  }
  if (options.token.empty() && !options.host.starts_with("127.") && options.host != "localhost" &&
      options.host != "::1")
    PrintWarning(Format("whoever can reach {} can use the server: --token requires a token", options.host));

  // Each connection's thread would otherwise get a heap of its own, and keep its largest request there.
  // And what is given back to the system between requests costs a page fault for every 4 KB of the next.
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 512 << 20);
  const CatchSignals signals;
  const CatchHangUps hang_ups;
  Server server(engines, options);
  server.Load();
  const bool is_ipv6 = options.host.find(':') != std::string::npos;
  const std::string url =
      Format("http://{}:{}", is_ipv6 ? '[' + options.host + ']' : options.host, server.port());
  if (json) {
    PrintJson(url, server);
  } else {
    for (const std::string& name : server.names()) PrintLine(Format("serving {}/v2/models/{}", url, name));
    PrintLine(Format("ready: open {}/ to try a picture; Ctrl-C stops", url));
  }
  while (!CatchSignals::HasCaught()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    if (!CatchHangUps::Take()) continue;
    for (const std::string& name : server.Reload()) PrintProgress(Format("reloaded {}", name));
  }
  PrintProgress("stopping, once the requests in hand are answered");
  return kFine;
}

}  // namespace assay::cli
