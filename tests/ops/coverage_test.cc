// That the entries leave nothing out.

#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include <catch2/catch_test_macros.hpp>

#include "tapeless/ops/primitive.h"
#include "tests/ops/harness/case_graph.h"
#include "tests/support/stored_files.h"

namespace tapeless::testing {
namespace {

const std::filesystem::path kRoot = TAPELESS_SOURCE_DIR;

/// What no entry can express, and the file under tests/ that covers it.
using TestedElsewhere = std::map<std::string, std::string>;
const TestedElsewhere kBuildersTestedElsewhere = {
    {"merge", "control_flow/branches_test.cc"},
    {"placeHolder", "api/same_diff_test.cc"},
    {"random.bernoulli", "ops/random_test.cc"},
    {"random.beta", "ops/distributions_test.cc"},
    {"random.binomial", "ops/random_test.cc"},
    {"random.categorical", "ops/random_test.cc"},
    {"random.exponential", "ops/random_test.cc"},
    {"random.gamma", "ops/distributions_test.cc"},
    {"random.logNormal", "ops/random_test.cc"},
    {"random.normal", "ops/random_test.cc"},
    {"random.normalTruncated", "ops/random_test.cc"},
    {"random.poisson", "ops/distributions_test.cc"},
    {"random.uniform", "ops/random_test.cc"},
    {"print", "api/print_test.cc"},
    {"switchOp", "control_flow/branches_test.cc"},
};
const TestedElsewhere kOpsTestedElsewhere = {
    {"after", "autodiff/derivatives_test.cc"},
    {"bit_cast", "ops/stored_files_test.cc"},
    {"branch_key", "control_flow/loops_test.cc"},
    {"byte_convolution", "ops/stored_files_test.cc"},
    {"byte_product", "ops/stored_files_test.cc"},
    {"custom_gradient", "autodiff/derivatives_test.cc"},
    {"dequantize", "api/quantize_test.cc"},
    {"flushDenormal", "kernels/routines_test.cc"},
    {"logOfTotal", "ops/stored_files_test.cc"},
    {"nucleus", "ops/random_test.cc"},
    {"print", "api/print_test.cc"},
    {"random_binomial", "ops/random_test.cc"},
    {"random_log_gamma", "ops/distributions_test.cc"},
    {"random_poisson", "ops/distributions_test.cc"},
    {"random_truncated_normal", "ops/random_test.cc"},
    {"recompute", "autodiff/derivatives_test.cc"},
};

std::string textOf(const std::filesystem::path& path) {
  const std::ifstream file(path);
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

/// From `start` in `text`, the first word.
std::string wordAt(const std::string& text, size_t start) {
  start = text.find_first_not_of(" \n", start);
  return text.substr(start, text.find_first_of(" \n,(:", start) - start);
}

std::string classAround(const std::string& text, size_t position) {
  constexpr std::string_view kStart = "\nclass ";
  return wordAt(text, text.rfind(kStart, position) + kStart.size());
}

/// The number of overloads of each builder, under the name that its entries have.
std::map<std::string, int> declaredBuilders() {
  std::string headers;
  for (const auto& file : std::filesystem::directory_iterator(kRoot / "include/tapeless/ops")) {
    if (file.path().filename().string().starts_with("sd_")) headers += textOf(file.path());
  }
  const std::string facade = textOf(kRoot / "include/tapeless/api/same_diff.h");
  constexpr std::string_view kMacroEnd = "_BUILDER(";
  std::map<std::string, int> overloads;
  for (size_t at = 0; (at = headers.find(kMacroEnd, at + 1)) != std::string::npos;) {
    std::string owner = classAround(headers, at);
    for (size_t heir = 0; (heir = headers.find(": public " + owner + " ")) != std::string::npos;) {
      owner = classAround(headers, heir);
    }
    const size_t accessor = facade.find("\n  " + owner + " ");  // "SDMath math() const"
    const std::string prefix =
        accessor == std::string::npos ? "" : wordAt(facade, accessor + 3 + owner.size()) + ".";
    ++overloads[prefix + wordAt(headers, at + kMacroEnd.size())];
  }
  return overloads;
}

void collectOpsOfCase(const Entry& entry, const Case& source, std::set<std::string>& names) {
  for (const Leaves leaves : {Leaves::Shaped, Leaves::UnknownSizes}) {
    CaseGraph graph(entry, source, leaves);
    graph.addGradients();
    for (const SDVariable& gradient : graph.gradients) {
      if (source.dtype == DataType::DOUBLE) graph.sd.gradients(gradient, graph.floatingInputs);
    }
    collectOps(graph.sd.graph(), names);
  }
}

/// Those of `names` that have no file in `elsewhere`.
std::string unexcused(const std::set<std::string>& names, const TestedElsewhere& elsewhere) {
  for (const auto& [name, file] : elsewhere) {
    CAPTURE(name, file);
    CHECK(names.contains(name));
    CHECK(std::filesystem::exists(kRoot / "tests" / file));
  }
  std::string list;
  for (const std::string& name : names) list += elsewhere.contains(name) ? "" : name + " ";
  return list;
}

TEST_CASE("Every family of cases has the same entries in C++", "[coverage]") {
  std::multiset<std::string> unmatched;
  for (const Family* family : Family::all()) {
    for (const Entry& entry : family->entries) unmatched.insert(family->name + ": " + entry.name);
  }
  for (const auto& file : std::filesystem::directory_iterator(kRoot / "tests/ops/data")) {
    const std::string family = file.path().stem();
    for (const auto& [name, table] : casesOf(family)) {
      CAPTURE(family, name);
      CHECK(unmatched.erase(message(family, ": ", name)) == 1);
    }
  }
  CHECK(unmatched == std::multiset<std::string>());
}

TEST_CASE("Every overload of every builder has an entry", "[coverage]") {
  std::map<std::string, int> lacking = declaredBuilders();
  REQUIRE(lacking.at("math.add") >= 2);
  for (const Family* family : Family::all()) {
    for (const Entry& entry : family->entries) --lacking[std::string(entry.qualifiedBuilder())];
  }
  std::set<std::string> names;
  for (const auto& [name, count] : lacking) {
    if (count > 0) names.insert(name);
  }
  CHECK(unexcused(names, kBuildersTestedElsewhere) == "");
}

TEST_CASE("Every registered op occurs in the graph of an entry", "[coverage]") {
  std::set<std::string> used;
  for (const Family* family : Family::all()) {
    for (const Entry& entry : family->entries) {
      std::set<int> seen;
      for (const Case& source : casesOf(family->name).at(entry.name).cases) {
        const bool isTelling =
            seen.insert(source.number).second || source.dtype == DataType::DOUBLE;
        if (isTelling && source.errorClass.empty()) collectOpsOfCase(entry, source, used);
      }
    }
  }
  std::set<std::string> unused;
  for (const std::string& name : opRegistry().names()) {
    if (!used.contains(name)) unused.insert(name);
  }
  CHECK(unexcused(unused, kOpsTestedElsewhere) == "");
}

}  // namespace
}  // namespace tapeless::testing
