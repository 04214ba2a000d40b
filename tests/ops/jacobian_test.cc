// The Jacobian of every builder by columns, against that by rows.

#include "tests/ops/harness/case_graph.h"
#include "tests/support/checks.h"
#include "tests/support/closeness.h"

namespace tapeless::testing {
namespace {

/// A NaN among the inputs spreads further one way than the other, and extreme ones round otherwise.
bool isModerate(const NDArray& array) {
  return !isFloating(array.dataType()) ||
         std::ranges::all_of(array.toVector<double>(), [](double x) {
           return x == 0 || (std::abs(x) > 1e-100 && std::abs(x) < 1e100);
         });
}

TEST_CASE("Every builder has the same Jacobian by columns as by rows") {
  int checked = 0;
  for (const Family* family : Family::all()) {
    for (const Entry& entry : family->entries) {
      for (const Case& source : casesOf(family->name).at(entry.name).cases) {
        if (!source.errorClass.empty() || source.dtype != DataType::DOUBLE ||
            !std::ranges::all_of(source.inputs, isModerate, &Case::Input::array)) {
          continue;
        }
        CAPTURE(entry.name, source.number);
        const CaseGraph graph(entry, source, Leaves::Shaped);
        const SameDiff& sd = graph.sd;
        if (graph.floatingInputs.empty() || !isFloating(graph.outputs[0].dataType())) continue;
        const SDVariable x = graph.floatingInputs[source.number % graph.floatingInputs.size()];
        const int64_t inputs = x.getShape().size();
        const int64_t outputs = source.outputs[0].size();
        if (inputs == 0 || inputs > 64 || outputs == 0 || outputs > 64) continue;
        const SDVariable y = sd.reshape(graph.outputs[0], {outputs});
        // Rows of zeros make it tall, so that it goes by columns.
        const SDVariable tall = sd.concat(0, {y, sd.zero(y.dataType(), {2 * inputs})});
        const NDArray columns =
            sd.jacobian(tall, x).eval(graph.feeds).slice({indices::range(0, outputs)});
        // A user's rule makes it go by rows.
        const Vars same = sd.customGradient(
            {y}, [](const Vars& v) { return v[0]; },
            [](const Vars&, const Vars&, const Vars& dys) { return dys; });
        const NDArray rows = sd.jacobian(outputs > 2 * inputs ? same[0] : y, x).eval(graph.feeds);
        CHECK(difference(columns, rows, {1e-9, std::max(1.0, largestFiniteMagnitude(rows))}) == "");
        ++checked;
      }
    }
  }
  CHECK(checked > 500);
}

}  // namespace
}  // namespace tapeless::testing
