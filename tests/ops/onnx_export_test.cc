// Exports the cases of every builder, with their gradients, and imports them again.

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

#include <catch2/catch_test_macros.hpp>

#include "tests/ops/harness/case_graph.h"
#include "tests/support/exports.h"

namespace tapeless::testing {
namespace {

/// ONNX leaves open what many ops make of NaN, infinities, extreme sizes and empty arrays.
bool isOrdinary(const NDArray& array) {
  const DataType dtype = array.dataType();
  if (dtype > DataType::DOUBLE || dtype == DataType::BFLOAT16 || array.size() == 0) return false;
  return std::ranges::all_of(array.toVector<double>(), [](double x) {
    return x == 0 || (std::abs(x) > 1e-12 && std::abs(x) < 1e6);
  });
}

bool suitsOnnx(const Case& source) {
  constexpr std::array kDataTypes = {DataType::FLOAT, DataType::INT64, DataType::BOOL};
  return source.errorClass.empty() && std::ranges::count(kDataTypes, source.dtype) > 0 &&
         std::ranges::all_of(source.inputs, isOrdinary, &Case::Input::array) &&
         std::ranges::all_of(source.outputs, isOrdinary);
}

/// False if the export is refused.
bool checkRoundTrip(const std::string& name, const CaseGraph& graph, const Vars& results) {
  std::stringstream model;
  try {
    graph.sd.exportOnnx(model, results);
  } catch (const ValueError& error) {
    INFO(error.what());
    CHECK(std::string_view(error.what()).starts_with("these ops cannot be written as ONNX: "));
    return false;
  }
  keepExport(name, graph.sd, graph.feeds, results);
  const SameDiff imported = SameDiff::importOnnx(model);
  Feeds feeds;
  for (const std::string& input : imported.inputs()) feeds.set(input, graph.feeds.at(input));
  const Values again = imported.output(feeds, imported.outputs());
  for (const auto& [variable, expected] : graph.sd.output(graph.feeds, results)) {
    const NDArray found = again.at(variable.name());
    CAPTURE(variable.name(), found, expected);
    CHECK((!isOrdinary(expected) || found.allClose(expected, 1e-4, 1e-4)));
  }
  return true;
}

TEST_CASE("builders and their gradients give the same after export and import", "[ops][onnx]") {
  int tried = 0;
  int exported = 0;
  for (const Family* family : Family::all()) {
    for (const Entry& entry : family->entries) {
      for (const Case& source : casesOf(family->name).at(entry.name).cases) {
        if (!suitsOnnx(source)) continue;
        const bool isShaped = source.number % 2 == 0;
        std::string name = message(entry.name, "-", source.number, "-", source.dtype);
        std::ranges::replace(name, '/', '-');
        CAPTURE(name);
        CaseGraph graph(entry, source, isShaped ? Leaves::Shaped : Leaves::UnknownSizes);
        ++tried;
        CHECK_NOTHROW(exported += checkRoundTrip(name, graph, graph.outputs) ? 1 : 0);
        if (!source.isKink) graph.addGradients();
        if (graph.gradients.empty()) continue;
        CHECK_NOTHROW(checkRoundTrip(name + "-gradients", graph, graph.gradients));
      }
    }
  }
  CAPTURE(tried, exported);
  CHECK(exported > 0.85 * tried);
}

}  // namespace
}  // namespace tapeless::testing
