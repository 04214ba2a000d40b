// What every call that writes a file does with the file that is there.

#include <functional>

#include "serialization/raw_bytes.h"
#include "tests/support/checks.h"
#include "tests/support/temporary_folder.h"

namespace tapeless {
namespace {

namespace fs = std::filesystem;

struct Writers {
  SameDiff sd;
  SDVariable y = tanh(sd.var("w", NDArray::ones({2}))).markAsLoss();
  std::vector<std::pair<std::string, std::function<void(const fs::path&)>>> all = {
      {"a.tlg", [&](const fs::path& path) { sd.save(path); }},
      {"b.tlg", [&](const fs::path& path) { sd.trainer("t", {}).save(path); }},
      {"c.onnx", [&](const fs::path& path) { sd.exportOnnx(path); }},
      {"d.safetensors", [&](const fs::path& path) { sd.saveWeights(path); }},
      {"e.dot", [&](const fs::path& path) { sd.saveDot(path); }},
      {"f.npz", [&](const fs::path& path) { saveArrays(path, {{"y", y.eval()}}); }},
      {"g.npy", [&](const fs::path& path) { saveNpy(path, y.eval()); }},
      {"h.json", [&](const fs::path& path) { sd.profile({}, {y}).writeChromeTrace(path); }}};
  TemporaryFolder folder;
};

}  // namespace

TEST_CASE_METHOD(Writers, "no writer replaces a file that is read-only") {
  for (const auto& writer : all) {
    const std::string& name = writer.first;
    const fs::path path = folder.write(name, "precious");
    fs::permissions(path, fs::perms(0444));
    CHECK_ERROR(FileError, writer.second(path), name, "read-only");
    CHECK_ERROR(FileError, requireWritable(path), name, "read-only");
    CHECK(readWholeFile(path) == "precious");
  }
}

TEST_CASE_METHOD(Writers, "every writer follows links to a file that is new") {
  fs::create_directory(folder.path() / "store");
  for (const auto& [name, write] : all) {
    const fs::path link = folder.path() / name;
    fs::create_symlink("store/next" + name, link);
    fs::create_symlink(name, folder.path() / ("store/next" + name));
    requireWritable(link);
    CHECK_FALSE(fs::exists(link));
    write(link);
    CHECK(fs::is_symlink(link));
    CHECK(fs::is_regular_file(fs::symlink_status(folder.path() / "store" / name)));
  }
  fs::create_symlink("circle", folder.path() / "circle");
  CHECK_ERROR(FileError, sd.save(folder.path() / "circle"), "symbolic links");
}

}  // namespace tapeless
