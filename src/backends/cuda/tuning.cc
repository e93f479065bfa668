#include "backends/cuda/tuning.h"

#include <iomanip>
#include <sstream>

namespace assay::cuda {

std::string Serialize(const ConvChoices& choices) {
  std::ostringstream text;
  for (const auto& [layer, choice] : choices) {
    // A plan is JSON, so this delimiter leaves little to escape.
    text << std::quoted(layer) << ' ' << static_cast<int>(choice.form) << ' ' << std::quoted(choice.note)
         << ' ' << std::quoted(choice.plan, '\'') << '\n';
  }
  return text.str();
}

ConvChoices ParseChoices(const std::string& bytes) {
  ConvChoices choices;
  std::istringstream text(bytes);
  std::string layer;
  ConvChoice choice;
  for (int form = 0;
       text >> std::quoted(layer) >> form >> std::quoted(choice.note) >> std::quoted(choice.plan, '\'');) {
    if (form < 0 || form >= static_cast<int>(ConvForm::kCount)) break;
    choice.form = static_cast<ConvForm>(form);
    choices[layer] = choice;
  }
  return choices;
}

}  // namespace assay::cuda
