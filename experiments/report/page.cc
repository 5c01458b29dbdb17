#include "experiments/report/page.h"

#include <absl/strings/str_replace.h>

#include <nlohmann/json.hpp>

#include "experiments/resources.h"
#include "support/atomic_file.h"

namespace revdarts {

void write_report(const std::vector<ReportedRun>& runs, const ReportScoring& scoring,
                  const std::filesystem::path& file) {
  Json facts;
  for (const ReportedRun& run : runs) facts.push_back(facts_of(run, scoring));
  // With no "<" in it, no text of the user's can end the element that holds it.
  const std::string json = absl::StrReplaceAll(
      facts.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace), {{"<", R"(\u003c)"}});
  write_text(file, absl::StrReplaceAll(resource("report/page/report.html"),
                                       {{"/* style */", resource("report/page/report.css")},
                                        {"/* runs */", json},
                                        {"/* plotly */", resource("plotly.js")},
                                        {"/* charts */", resource("report/page/charts.js")},
                                        {"/* report */", resource("report/page/report.js")}}));
}

}  // namespace revdarts
