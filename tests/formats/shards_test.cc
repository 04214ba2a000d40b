#include "tests/support/checks.h"
#include "tests/support/temporary_folder.h"

namespace tapeless {
namespace {

/// The folder "model", with the arrays a and b in one shard and c in another.
struct ShardedModel {
  ShardedModel() {
    std::filesystem::create_directory(inner);
    saveArrays(inner / "1.safetensors", {{"a", all.at("a")}, {"b", all.at("b")}});
    saveArrays(inner / "2.safetensors", {{"c", all.at("c")}});
  }

  /// An index that lists a and b, and then `rest`.
  std::filesystem::path indexWith(const std::string& rest) const {
    return folder.write("model/model.safetensors.index.json",
                        R"({"metadata": {"total_size": 1, "a": 2}, "weight_map": {)"
                        R"("a": "1.safetensors", "b": "1.safetensors")" +
                            rest + "}}");
  }

  TemporaryFolder folder;
  std::filesystem::path inner = folder.path() / "model";
  NamedArrays all = {{"a", normalArray({2, 3}, 1)},
                     {"b", normalArray({4}, 2, DataType::BFLOAT16)},
                     {"c", normalArray({}, 3)}};
  std::string lastEntry = R"(, "c": "2.safetensors")";
};

TEST_CASE_METHOD(ShardedModel, "shards load as one file, also from a cache of links") {
  const std::filesystem::path index = indexWith(lastEntry);
  if (GENERATE(false, true)) {
    std::filesystem::rename(inner, folder.path() / "blobs");
    std::filesystem::create_directory(inner);
    for (const auto& blob : std::filesystem::directory_iterator(folder.path() / "blobs")) {
      const std::filesystem::path name = blob.path().filename();
      std::filesystem::create_symlink("../blobs" / name, inner / name);
    }
  }
  CHECK(loadArrays(index) == all);
  CHECK(listArrays(index).at("b").dtype == DataType::BFLOAT16);
  CHECK(listArrays(index).at("a").shape == Shape{2, 3});
  const SameDiff sd;
  for (const auto& [name, array] : all) sd.var(name, DataType::DOUBLE, array.shape());
  CHECK(sd.loadWeights(index).empty());
  CHECK(sd.getArrForVarName("b") == all.at("b").castTo(DataType::DOUBLE));
}

TEST_CASE_METHOD(ShardedModel, "a shard is never read from outside the folder") {
  const std::filesystem::path outer = folder.path() / "outer.safetensors";
  saveArrays(outer, {{"c", all.at("c")}});
  std::filesystem::create_symlink(outer, inner / "link.safetensors");
  const std::string name =
      GENERATE_COPY(as<std::string>(), "../outer.safetensors", outer.string(), "link.safetensors");
  CHECK_ERROR(FileError, loadArrays(indexWith(R"(, "c": ")" + name + '"')), name, "folder");
}

TEST_CASE_METHOD(ShardedModel, "an index that disagrees with its shards names the array") {
  const auto load = [&](const std::string& rest) { return loadArrays(indexWith(rest)); };
  CHECK_ERROR(FileError, load(R"(, "c": "1.safetensors")"), "'c' is missing", "'1.safetensors'");
  CHECK_ERROR(FileError, load(R"(, "c": "3.safetensors")"), "'3.safetensors' is missing");
  CHECK_ERROR(FileError, load(R"(, "c": 2)"), "no shard for 'c'");
  CHECK_ERROR(FileError, load(lastEntry + lastEntry), "'c' twice");
  CHECK_ERROR(FileError, load(","), "not JSON", "line 1");
  CHECK_ERROR(FileError, loadArrays(folder.write("config.json", "[]")), "'weight_map'");
  saveArrays(inner / "2.safetensors", {{"c", all.at("c")}, {"a", all.at("a")}});
  CHECK_ERROR(FileError, load(lastEntry), "'a' is in both '1.safetensors' and '2.safetensors'");
  saveArrays(inner / "2.safetensors", {{"c", all.at("c")}, {"d", all.at("a")}});
  CHECK_ERROR(FileError, load(lastEntry), "does not list the array 'd'");
  std::filesystem::resize_file(inner / "2.safetensors", 20);
  CHECK_ERROR(FileError, load(lastEntry), "'2.safetensors'", "cut");
}

}  // namespace
}  // namespace tapeless
