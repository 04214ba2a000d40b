// Makes a test of each family, with a section for each entry.

#include <algorithm>
#include <functional>
#include <set>

#include <catch2/catch_test_macros.hpp>
#include <catch2/interfaces/catch_interfaces_capture.hpp>

#include "tests/ops/harness/checks.h"

namespace tapeless::testing {
namespace {

std::vector<const Family*>& definedFamilies() {
  static std::vector<const Family*> families;
  return families;
}

std::string titleOf(const Family& family) {
  return "The ops of " + family.name + " match their cases";
}

/// Empty if `check` does not throw.
std::string complaintOf(const std::function<void()>& check) {
  try {
    check();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "";
}

void testEntry(const Entry& entry, const EntryCases& table) {
  std::set<int> seen;
  std::set<int> failed;  // Once is enough to report a case, not for each dtype.
  for (const Case& source : table.cases) {
    if (failed.contains(source.number)) continue;
    const bool isFirstDtype = seen.insert(source.number).second;
    const std::string complaint = complaintOf([&] {
      checkCase(entry, source);
      if (isFirstDtype || source.dtype == DataType::DOUBLE) checkIndexTypes(entry, source);
    });
    INFO(entry.name << ", case " << source.number << " in " << source.dtype << ", " << complaint);
    CHECK(complaint.empty());
    if (!complaint.empty()) failed.insert(source.number);
  }

  const auto valid =
      std::ranges::find_if(table.cases, [](const Case& each) { return each.errorClass.empty(); });
  for (const DataType dtype : table.rejected) {
    if (valid == table.cases.end()) break;
    const std::string complaint = complaintOf([&] { checkRejected(entry, *valid, dtype); });
    INFO(entry.name << " given " << dtype << ", " << complaint);
    CHECK(complaint.empty());
  }
}

void testRunningFamily() {
  const Family& family =
      **std::ranges::find(Family::all(), Catch::getResultCapture().getCurrentTestName(),
                          [](const Family* each) { return titleOf(*each); });
  const std::map<std::string, EntryCases>& tables = casesOf(family.name);
  for (const Entry& entry : family.entries) {
    DYNAMIC_SECTION(entry.name) {
      REQUIRE((tables.contains(entry.name) && !tables.at(entry.name).cases.empty()));
      testEntry(entry, tables.at(entry.name));
    }
  }
}

}  // namespace

Family::Family(const char* familyName, std::initializer_list<Entry> familyEntries)
    : name(familyName), entries(familyEntries) {
  definedFamilies().push_back(this);
  const std::string title = titleOf(*this);
  const std::string tags = "[ops][" + name + "]";
  REGISTER_TEST_CASE(testRunningFamily, title, tags);
}

const std::vector<const Family*>& Family::all() { return definedFamilies(); }

}  // namespace tapeless::testing
