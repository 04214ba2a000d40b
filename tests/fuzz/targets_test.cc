#include "targets.h"

#include "protobuf_mutator.h"
#include "tests/support/checks.h"

namespace tapeless::fuzz {
namespace {

/// What the target refuses the bytes with, or nothing. A deadline that passes is no refusal.
std::string refusalOf(const Target& target, std::string_view bytes) {
  try {
    target.consume(bytes);
  } catch (const Error& error) {
    if (dynamic_cast<const CancelledError*>(&error) == nullptr) return error.what();
  }
  return "";
}

}  // namespace

TEST_CASE("each parser takes the inputs that fuzzing starts from") {
  for (const Target& target : targets()) {
    CAPTURE(target.name);
    for (const std::string& seed : target.seeds()) CHECK(refusalOf(target, seed) == "");
  }
}

TEST_CASE("a model with one field changed runs or is refused, and many of them run") {
  for (const Target& target : targets()) {
    if (!target.isProtobuf) continue;
    int changed = 0;
    int run = 0;
    for (uint64_t seed = 0; const std::string& original : target.seeds()) {
      for (int trial = 0; trial < 20; ++trial) {
        const std::string bytes = withOneFieldChanged(original, ++seed);
        changed += bytes != original ? 1 : 0;
        run += bytes != original && refusalOf(target, bytes).empty() ? 1 : 0;
      }
    }
    CAPTURE(target.name, changed);
    CHECK(run > changed / 20);
    CHECK(run < changed);
  }
}

TEST_CASE("an empty slice may start past the end of each axis of a vast empty array") {
  constexpr int64_t kVast = int64_t{1} << 62;
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.var(NDArray::zeros({0, 1, 1, kVast}));
  const SDVariable begin = sd.placeHolder(DataType::INT64, {4});
  const Feeds feeds = {{begin, NDArray::vectorOf<int64_t>({0, 1, 1, kVast})}};
  CHECK(sd.slice(x, begin, {0, 0, 0, 0}).eval(feeds).shape() == Shape{0, 0, 0, 0});
}

TEST_CASE("a result that no memory can hold is refused before its kernel is made") {
  const SameDiff sd;
  const SDVariable huge = sd.fill({int64_t{1} << 58, 6}, DataType::FLOAT, 1);
  CHECK_ERROR(MemoryError, sd.concat(0, {huge, huge, huge}).eval(), "concat");
}

}  // namespace tapeless::fuzz
