#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tapeless/graph/graph.h"
#include "tests/support/checks.h"
#include "tests/support/temporary_folder.h"

namespace tapeless {
namespace {

namespace fs = std::filesystem;

/// w = 1 with the loss w * w, after two steps of Adam.
SameDiff halfTrained() {
  SameDiff sd;
  const SDVariable w = sd.var("w", NDArray::scalarOf(1.0F));
  sd.math().mul("loss", w, w).markAsLoss();
  const Trainer trainer = sd.trainer("t", {.updater = Adam(0.1)});
  trainer.step({});
  trainer.step({});
  return sd;
}

float afterTwoSteps(const SameDiff& sd, std::string_view weight) {
  sd.trainer("t").step({});
  sd.trainer("t").step({});
  return sd.getArrForVarName(weight).item<float>();
}

std::string bytesOf(const SameDiff& sd) {
  std::ostringstream out;
  sd.save(out);
  return out.str();
}

SameDiff fromBytes(const std::string& bytes) {
  std::istringstream in(bytes);
  return SameDiff::load(in);
}

/// Saves in a child that cannot write more than `limit` bytes to a file. There it is either killed,
/// or sees a failed write as on a full disk. Gives whether the save ended in that way.
bool isSaveStopped(const SameDiff& sd, const fs::path& path, rlim_t limit, bool isKilled) {
  const pid_t child = fork();
  if (child == 0) {
    const rlimit tight{limit, limit};
    setrlimit(RLIMIT_FSIZE, &tight);
    std::signal(SIGXFSZ, isKilled ? +[](int) { std::raise(SIGKILL); } : SIG_IGN);
    _exit(missingError<FileError>([&] { sd.save(path); }, {"model.tlg", "too large"}).empty() ? 0
                                                                                              : 1);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return isKilled ? WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL : status == 0;
}

int64_t peakBytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

/// The variable's own memory, so that the test makes no copy either.
std::span<float> dataOf(const SameDiff& sd) {
  return sd.graph().value(sd.getVariable("w").id()).array.data<float>();
}

}  // namespace

TEST_CASE("a trainer's state follows its variables through a rename and a file") {
  const TemporaryFolder folder;
  const fs::path path = folder.path() / "model.tlg";
  const SameDiff sd = halfTrained();
  sd.renameVariable("w", "weight");
  sd.renameVariable("loss", "cost");
  sd.save(path);
  const float unbroken = afterTwoSteps(sd, "weight");
  CHECK_CLOSE(NDArray::scalarOf(unbroken), NDArray::scalarOf(0.603939F), 1e-6);
  CHECK(afterTwoSteps(SameDiff::load(path), "weight") == unbroken);
  CHECK_CLOSE(NDArray::scalarOf(afterTwoSteps(SameDiff::load(path, false), "weight")),
              NDArray::scalarOf(0.600980F), 1e-6);
}

TEST_CASE("data of every dtype, and names of any text, come back whole") {
  const SameDiff sd(Seed{7});
  std::vector<NDArray> arrays = {
      NDArray::vectorOf<std::string>({"", "a\n\"b\"", std::string("\xff\0", 2)}),
      NDArray::scalarOf(int64_t{9007199254740993}), NDArray::zeros({0, 3}),
      normalArray({3, 400000}, 1, DataType::FLOAT)};
  for (const DataTypeInfo& row : kDataTypes) {
    if (row.dtype == DataType::UTF8) continue;
    arrays.push_back(NDArray::of<int>({{0, 1}, {2, 100}}).castTo(row.dtype));
  }
  for (size_t i = 0; i < arrays.size(); ++i) {
    sd.constant(message("größe \"", i, "\"/\n"), arrays[i]);
  }
  sd.placeHolder("any", DataType::INT8, Shape::unknown());
  sd.var(WeightInit::Xavier, DataType::FLOAT, {2, 2});

  const SameDiff again = reloaded(sd);
  for (size_t i = 0; i < arrays.size(); ++i) {
    CHECK(sd.constants()[i].name() == again.constants()[i].name());
    CHECK(again.constants()[i].eval() == arrays[i]);
  }
  CHECK(again.getVariable("any").getShape().isUnknown());
  CHECK(bytesOf(again) == bytesOf(sd));
  CHECK(again.var(WeightInit::Xavier, DataType::FLOAT, {4}).getArr() ==
        sd.var(WeightInit::Xavier, DataType::FLOAT, {4}).getArr());
}

TEST_CASE("a loaded graph's errors still name the user's calls") {
  const SameDiff sd;
  sd.loss().sparseSoftmaxCrossEntropy("loss", sd.var("logits", NDArray::zeros({1, 3})),
                                      sd.placeHolder("labels", DataType::INT32, {1}));
  const Feeds feeds = {{"labels", NDArray::vectorOf({3})}};
  CHECK_ERROR(IndexError, reloaded(sd).output(feeds, {"loss"}), "sparseSoftmaxCrossEntropy 'loss'",
              "'labels'", "3 is outside [0, 3)");
}

TEST_CASE("a file that is cut anywhere, or has any bit flipped, is refused") {
  const std::string bytes = bytesOf(halfTrained());
  for (size_t length = 0; length < bytes.size(); ++length) {
    CHECK_ERROR(FileError, fromBytes(bytes.substr(0, length)), "cut short");
  }
  for (size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    std::string flipped = bytes;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ 1 << bit % 8);
    CAPTURE(bit);
    CHECK_THROWS_AS(fromBytes(flipped), FileError);
  }
}

TEST_CASE("what is not a graph file is refused with its path and the cause") {
  const TemporaryFolder folder;
  std::string bytes = bytesOf(halfTrained());
  CHECK_ERROR(FileError, SameDiff::load(folder.path() / "absent.tlg"), "absent.tlg",
              "No such file");
  CHECK_ERROR(FileError, SameDiff::load(folder.path()), "folder");
  CHECK_ERROR(FileError, SameDiff::load(folder.write("a.csv", "x,y\n1,2\n")),
              "not a tapeless graph");
  CHECK_ERROR(FileError, SameDiff::load(folder.write("long.tlg", bytes + "x")), "after its end");
  bytes.at(bytes.find("tapeless") + 9) = 99;
  CHECK_ERROR(FileError, SameDiff::load(folder.write("new.tlg", bytes)), "format version 99");
}

TEST_CASE("two graphs can share a stream") {
  std::stringstream stream;
  halfTrained().save(stream);
  SameDiff().save(stream);
  CHECK(SameDiff::load(stream).hasVariable("w"));
  CHECK(SameDiff::load(stream).variables().empty());
}

TEST_CASE("a save that fails or is killed at any byte leaves the old file, and nothing else") {
  const TemporaryFolder folder;
  const fs::path path = folder.path() / "model.tlg";
  halfTrained().save(path);
  const SameDiff next;
  next.var("next", NDArray::zeros({20}));
  const bool isKilled = GENERATE(false, true);
  const size_t length = bytesOf(next).size();
  for (size_t limit = 0; limit < length; ++limit) {
    CAPTURE(isKilled, limit);
    REQUIRE(isSaveStopped(next, path, limit, isKilled));
    REQUIRE(SameDiff::load(path).hasVariable("w"));
  }
  // A file system without unnamed files keeps what a killed process had written.
  const int unnamed = open(folder.path().c_str(), O_WRONLY | O_TMPFILE, 0600);
  if (!isKilled || close(unnamed) == 0) {
    CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);
  }
  CHECK_FALSE(isSaveStopped(next, path, length, isKilled));
  CHECK(SameDiff::load(path).hasVariable("next"));
}

TEST_CASE("a save to where nothing can be written says why") {
  const TemporaryFolder folder;
  const SameDiff sd;
  CHECK_ERROR(FileError, sd.save(folder.path() / "absent" / "m.tlg"), "absent", "No such file");
  CHECK_ERROR(FileError, sd.save(folder.path()), "not a regular file");
  std::ofstream closed;
  CHECK_ERROR(FileError, sd.save(closed), "stream failed");
}

// It takes 2.4 GB of memory and of disk, so it runs only when asked for: "[large]".
TEST_CASE("a variable past 2 GiB is saved and loaded without a second copy", "[.][large]") {
  constexpr int64_t kCount = 600'000'000;
  const TemporaryFolder folder;
  const fs::path path = folder.path() / "large.tlg";
  {
    const SameDiff sd;
    sd.var("w", DataType::FLOAT, {kCount});
    float* data = dataOf(sd).data();
    for (int64_t i = 0; i < kCount; ++i) data[i] = static_cast<float>(i % 251);
    sd.save(path);
  }
  const SameDiff sd = SameDiff::load(path);
  REQUIRE(std::ssize(dataOf(sd)) == kCount);
  const float* data = dataOf(sd).data();
  int64_t wrong = 0;
  for (int64_t i = 0; i < kCount; ++i) wrong += data[i] == static_cast<float>(i % 251) ? 0 : 1;
  CHECK(wrong == 0);
  CHECK(peakBytes() < 4 * kCount + 200'000'000);
}

TEST_CASE("saving follows a link, and keeps the file's permissions") {
  const TemporaryFolder folder;
  const fs::path path = folder.write("private.tlg", "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(path, folder.path() / "latest.tlg");
  halfTrained().save(folder.path() / "latest.tlg");
  CHECK(SameDiff::load(path).hasVariable("w"));
  CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE("Annotations are saved and copied, and must be UTF-8") {
  const SameDiff sd = halfTrained();
  sd.graph().annotations = {{"author", "Zo\u00EB"}, {"", ""}, {"notes", {"a\0\nb", 4}}};
  CHECK(fromBytes(bytesOf(sd)).graph().annotations == sd.graph().annotations);
  CHECK(sd.dup().graph().annotations == sd.graph().annotations);
  CHECK(sd.freeze(false).graph().annotations == sd.graph().annotations);
  sd.graph().annotations["author"] = "Zo\xEB";
  CHECK_ERROR(ValueError, bytesOf(sd), "annotation 'author'", "UTF-8");
}

}  // namespace tapeless
