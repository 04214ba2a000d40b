#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include <catch2/catch_test_macros.hpp>

#include "tapeless/ops/primitive.h"

namespace tapeless::testing {
namespace {

/// From "axis:int combine:text=add".
Attributes blankAttributes(std::istream& words) {
  const std::map<std::string, Attribute::Value> blanks = {{"bool", false},
                                                          {"int", int64_t{0}},
                                                          {"real", 0.0},
                                                          {"text", std::string()},
                                                          {"graph", Subgraph()},
                                                          {"dtype", std::string("float32")},
                                                          {"ints", std::vector<int64_t>()}};
  Attributes attributes;
  for (std::string word; words >> word;) {
    const size_t colon = word.find(':');
    const size_t equals = word.find('=');
    attributes.push_back({word.substr(0, colon), equals == std::string::npos
                                                     ? blanks.at(word.substr(colon + 1))
                                                     : word.substr(equals + 1)});
  }
  return attributes;
}

TEST_CASE("The ops have exactly the attributes that files rely on", "[coverage]") {
  const std::vector<std::string> names = opRegistry().names();
  std::set<std::string> unlisted(names.begin(), names.end());
  std::ifstream table(TAPELESS_SOURCE_DIR "/tests/ops/storable_ops.txt");
  for (std::string line; std::getline(table, line);) {
    if (line.starts_with('#')) continue;
    CAPTURE(line);
    std::istringstream words(line);
    std::string name;
    words >> name;
    CHECK(unlisted.erase(name) == 1);
    CHECK_NOTHROW(opRegistry().make(name, blankAttributes(words)));
  }
  for (const std::string& name : unlisted) {
    INFO(name << " has attributes, so it needs a line in storable_ops.txt");
    CHECK(opRegistry().make(name, {})->attributes().empty());
  }
}

}  // namespace
}  // namespace tapeless::testing
