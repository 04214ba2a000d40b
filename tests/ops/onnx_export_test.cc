// Exports the cases of every builder, with their gradients, and imports them again.

#include <algorithm>
#include <cmath>
#include <fstream>
#include <regex>
#include <set>
#include <sstream>

#include <catch2/catch_test_macros.hpp>

#include "tests/ops/harness/case_graph.h"
#include "tests/support/exports.h"

namespace tapeless::testing {
namespace {

/// ONNX leaves open what many ops make of NaN, infinities, extreme sizes and empty arrays.
bool isOrdinary(const NDArray& array) {
  const DataType dtype = array.dataType();
  if (!kNumericOrBool.contains(dtype) || array.size() == 0) return false;
  return std::ranges::all_of(array.toVector<double>(), [](double x) {
    return x == 0 || (std::abs(x) > 1e-12 && std::abs(x) < 1e6);
  });
}

bool suitsOnnx(const Case& source) {
  return source.errorClass.empty() &&
         std::ranges::all_of(source.inputs, isOrdinary, &Case::Input::array) &&
         std::ranges::all_of(source.outputs, isOrdinary);
}

double toleranceOf(DataType dtype) {
  return dtype == DataType::BFLOAT16 ? 2e-2 : dtype == DataType::HALF ? 3e-3 : 1e-4;
}

/// Each cause in the message of a refusal, without the names of builders and variables.
std::vector<std::string> causesIn(const std::string& text) {
  if (text.starts_with("ONNX needs the rank of each input and output")) return {"an unknown rank"};
  static const std::regex kDetails(R"(^these ops cannot be written as ONNX: | \(of \w+\))");
  std::istringstream list(std::regex_replace(text, kDetails, ""));
  std::vector<std::string> causes;
  for (std::string cause; std::getline(list >> std::ws, cause, ';');) causes.push_back(cause);
  return causes;
}

/// The causes for which the export is refused, if it is.
std::vector<std::string> checkRoundTrip(const std::string& name, const CaseGraph& graph,
                                        const Vars& results) {
  std::stringstream model;
  try {
    graph.sd.exportOnnx(model, results);
  } catch (const ValueError& error) {
    return causesIn(error.what());
  }
  keepExport(name, graph.sd, graph.feeds, results);
  const SameDiff imported = SameDiff::importOnnx(model);
  Feeds feeds;
  for (const std::string& input : imported.inputs()) feeds.set(input, graph.feeds.at(input));
  const Values again = imported.output(feeds, imported.outputs());
  for (const auto& [variable, expected] : graph.sd.output(graph.feeds, results)) {
    const NDArray found = again.at(variable.name());
    CAPTURE(variable.name(), found, expected);
    const double tolerance = toleranceOf(expected.dataType());
    CHECK(found.dataType() == expected.dataType());
    CHECK((!isOrdinary(expected) || found.allClose(expected, tolerance, tolerance)));
  }
  return {};
}

/// Gives the refusals, as lines of onnx_refusals.txt.
std::set<std::string> checkAllRoundTrips() {
  std::set<std::string> refusals;
  for (const Family* family : Family::all()) {
    for (const Entry& entry : family->entries) {
      for (const Case& source : casesOf(family->name).at(entry.name).cases) {
        if (!suitsOnnx(source)) continue;
        const bool isShaped = source.number % 2 == 0;
        std::string name = message(entry.name, "-", source.number, "-", source.dtype);
        std::ranges::replace(name, '/', '-');
        CAPTURE(name);
        CaseGraph graph(entry, source, isShaped ? Leaves::Shaped : Leaves::UnknownSizes);
        const auto check = [&](const std::string& part, const Vars& results) {
          std::vector<std::string> causes;
          CHECK_NOTHROW(causes = checkRoundTrip(name + part, graph, results));
          for (const std::string& cause : causes) {
            refusals.insert(message(entry.name, part, ": ", cause));
          }
          return causes.empty();
        };
        if (!check("", graph.outputs) || source.isKink) continue;
        graph.addGradients();
        if (!graph.gradients.empty()) check("-gradients", graph.gradients);
      }
    }
  }
  return refusals;
}

constexpr const char* kRefusalsFile = TAPELESS_SOURCE_DIR "/tests/ops/onnx_refusals.txt";

TEST_CASE("Store the exports that are refused", "[.][store]") {
  const std::set<std::string> refusals = checkAllRoundTrips();
  std::ofstream file(kRefusalsFile);
  file << "# The entries of the op harness whose export to ONNX is refused for some case, with "
          "each cause.\n"
          "# A gradient is listed only if the entry itself exports. `ops_tests \"[store]\"` writes "
          "this file.\n";
  for (const std::string& refusal : refusals) file << refusal << '\n';
  CHECK(file.flush().good());
}

TEST_CASE("builders and their gradients give the same after export and import", "[ops][onnx]") {
  std::set<std::string> refusals = checkAllRoundTrips();
  std::ifstream expected(kRefusalsFile);
  for (std::string line; std::getline(expected, line);) {
    if (!line.starts_with('#') && refusals.erase(line) == 0) FAIL_CHECK("not refused: " << line);
  }
  std::string unlisted;
  for (const std::string& refusal : refusals) unlisted += "\n" + refusal;
  if (!unlisted.empty()) FAIL("refused, but not in onnx_refusals.txt:" << unlisted);
}

}  // namespace
}  // namespace tapeless::testing
