#include <algorithm>

#include "base/format.h"
#include "eval/plots.h"
#include "html/page.h"

namespace assay {
namespace {

constexpr size_t kMostMatrixClasses = 24;
constexpr int kOtherClasses = -2;

struct Axis {
  int index = 0;
  std::string name;
};

// Returns the classes that get a row and a column, in the order of their indices.
std::vector<Axis> ChooseMatrixClasses(std::span<const Confusion> cells, size_t& all) {
  std::map<int, std::string> names;
  for (const Confusion& cell : cells)
    names.insert({{cell.truth, cell.truth_name}, {cell.found, cell.found_name}});
  names.erase(kNoClass);
  all = names.size();
  // A class comes with those that it is taken for, or its mistakes would all fall among the others.
  std::vector<Confusion> ranked(cells.begin(), cells.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const Confusion& cell) {
    return std::pair(cell.truth != cell.found, cell.count);
  });
  std::map<int, std::string> chosen;
  for (const Confusion& cell : ranked) {
    for (const int index : {cell.truth, cell.found}) {
      if (index != kNoClass && chosen.size() < kMostMatrixClasses) chosen[index] = names[index];
    }
  }
  std::vector<Axis> axes;
  for (const auto& [index, name] : chosen) axes.push_back({index, name});
  return axes;
}

// At most four characters, so that it fits a cell.
std::string ShortCount(int64_t count) {
  if (count < 10'000) return std::to_string(count);
  if (count < 1'000'000) return Format("{}k", count / 1000);
  return count < 1'000'000'000 ? Format("{}M", count / 1'000'000) : Format("{}G", count / 1'000'000'000);
}

struct MatrixCell {
  int64_t right = 0;
  int64_t wrong = 0;
};

std::string MatrixRow(const Axis& truth, std::span<const Axis> axes, std::map<int, MatrixCell>& row) {
  int64_t total = 0;
  for (const auto& [index, cell] : row) total += cell.right + cell.wrong;
  std::string html = Format(R"(<tr><th title="{0}"><div>{0}</div></th>)", EscapeHtml(truth.name));
  for (const Axis& found : axes) {
    const auto [right, wrong] = row[found.index];
    if (right + wrong == 0) {
      html += "<td></td>";
      continue;
    }
    const double share = static_cast<double>(right + wrong) / static_cast<double>(total);
    const bool is_mixed = truth.index == kOtherClasses && found.index == kOtherClasses;
    html += Format(
        R"(<td style="background:rgba({},{:.2f}){}" title="labelled {}, found {}: {}, {:.0f}% of the row{}">{}</td>)",
        std::string_view(is_mixed    ? "86,96,112"
                         : right > 0 ? "43,95,180"
                                     : "193,35,27"),
        0.12 + (0.88 * share), std::string_view(share > 0.55 ? ";color:#fff" : ""), EscapeHtml(truth.name),
        EscapeHtml(found.name), right + wrong, 100 * share,
        is_mixed ? Format(", of which {} are right", right) : "", ShortCount(right + wrong));
  }
  return html + "</tr>";
}

std::string CommonestMistakes(const EvalReport& report) {
  constexpr size_t kMostMistakes = 10;
  std::vector<Confusion> mistakes = report.confusion;
  std::erase_if(mistakes, [](const Confusion& cell) { return cell.truth == cell.found; });
  if (mistakes.empty()) return {};
  std::ranges::stable_sort(mistakes, std::greater(), &Confusion::count);
  mistakes.resize(std::min(mistakes.size(), kMostMistakes));
  std::string html = Format(
      R"(<h2>Commonest mistakes</h2><table id="mistakes"><tr><th>labelled</th><th>found</th><th>{}</th></tr>)",
      report.class_unit);
  for (const Confusion& cell : mistakes) {
    html += Format("<tr><td>{}</td><td>{}</td><td>{}</td></tr>",
                   cell.truth == kNoClass ? "<em>nothing</em>" : EscapeHtml(cell.truth_name),
                   cell.found == kNoClass ? "<em>nothing</em>" : EscapeHtml(cell.found_name), cell.count);
  }
  return html + "</table>";
}

}  // namespace

std::string PlotConfusion(const EvalReport& report) {
  size_t all = 0;
  std::vector<Axis> axes = ChooseMatrixClasses(report.confusion, all);
  std::string html;
  if (all > axes.size()) {
    html = Format("<p>Of {} classes, these {} are in the commonest mistakes.</p>", all, axes.size());
    axes.push_back({kOtherClasses, Format("({} more)", all - axes.size())});
  }
  if (std::ranges::any_of(report.confusion, [](const Confusion& cell) {
        return cell.truth == kNoClass || cell.found == kNoClass;
      }))
    axes.push_back({kNoClass, "(nothing)"});

  const auto place = [&](int index) {
    return std::ranges::find(axes, index, &Axis::index) == axes.end() ? kOtherClasses : index;
  };
  std::map<int, std::map<int, MatrixCell>> rows;
  for (const Confusion& cell : report.confusion) {
    MatrixCell& sum = rows[place(cell.truth)][place(cell.found)];
    (cell.truth == cell.found ? sum.right : sum.wrong) += cell.count;
  }
  html += R"(<div class="wide"><table id="confusion"><tr><th>labelled &darr; found &rarr;</th>)";
  for (const Axis& axis : axes)
    html += Format(R"(<th title="{0}"><span>{0}</span></th>)", EscapeHtml(axis.name));
  html += "</tr>";
  for (const Axis& axis : axes) html += MatrixRow(axis, axes, rows[axis.index]);
  return html + "</table></div>" + CommonestMistakes(report);
}

}  // namespace assay
