#include "tests/support/checks.h"

namespace tapeless {

TEST_CASE("long lists of feeds and results know a variable by its handle and its present name") {
  const SameDiff sd;
  Vars columns;
  Feeds feeds;
  for (int i = 0; i < 20; ++i) {
    columns.push_back(sd.placeHolder(message("old", i), DataType::INT32, {}));
    feeds.set(i % 2 == 0 ? VarRef(columns[i]) : VarRef(message("new", i)), NDArray::scalarOf(-1));
  }
  for (int i = 0; i < 20; ++i) {
    columns[i].rename(message("new", i));
    feeds.set(i % 4 < 2 ? VarRef(columns[i]) : VarRef(columns[i].name()), NDArray::scalarOf(i));
  }
  CHECK(feeds.size() == 20);
  const Values values = sd.output(feeds, columns);
  for (int i = 0; i < 20; ++i) {
    CHECK(feeds.at(columns[i]).item() == i);
    CHECK(values.at(columns[i]).item() == i);
    CHECK(values.at(columns[i].rename(message("newest", i)).name()).item() == i);
    CHECK_FALSE(values.contains(message("new", i)));
  }
  CHECK_FALSE(values.contains(reloaded(sd).getVariable("newest19")));
  CHECK_ERROR(ValueError, feeds.at("old18"), "no feed for 'old18'");
}

}  // namespace tapeless
