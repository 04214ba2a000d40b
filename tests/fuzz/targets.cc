#include "targets.h"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <sstream>

#include <absl/crc/crc32c.h>
#include <tapeless/tapeless.h>

#include "sample_graphs.h"
#include "tests/support/temporary_folder.h"

namespace tapeless::fuzz {
namespace {

using Seeds = std::vector<std::string>;

const TemporaryFolder& scratchFolder() {
  static const TemporaryFolder kFolder;
  return kFolder;
}

std::filesystem::path scratchFile(std::string_view name) { return scratchFolder().path() / name; }
std::filesystem::path fileHolding(std::string_view bytes) {
  return scratchFolder().write("input", bytes);
}

std::string bytesOf(const std::filesystem::path& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

/// Ones for each placeholder. Throws if they would be large.
Feeds feedsFor(const SameDiff& sd) {
  Feeds feeds;
  for (const SDVariable& x : sd.placeHolders()) {
    std::vector<int64_t> sizes =
        x.getShape().isUnknown() ? std::vector<int64_t>{2} : x.getShape().dims();
    std::ranges::replace(sizes, Shape::kUnknown, 2);
    if (Shape(sizes).size() > 4096) throw ValueError("too large to run");
    feeds.set(x, NDArray::ones(sizes, x.dataType()));
  }
  return feeds;
}

StopToken soon() { return StopToken::after(std::chrono::milliseconds(50)); }

void run(const SameDiff& sd) {
  sd.summary();
  sd.toDot();
  sd.output(feedsFor(sd), sd.outputs(), {.stop = soon()});
}

/// A .tlg file ends in this many bytes of checksum. Inputs lack them, or no change would get past.
constexpr size_t kFooterBytes = 7;

Seeds graphSeeds() {
  Seeds seeds;
  const auto add = [&](const SameDiff& sd) {
    std::ostringstream out;
    sd.save(out);
    seeds.push_back(out.str().substr(0, out.str().size() - kFooterBytes));
  };
  std::vector<SameDiff> graphs = exportableGraphs();
  std::ranges::move(graphsBeyondOnnx(), std::back_inserter(graphs));
  for (const SameDiff& sd : graphs) {
    add(sd);
    sd.trainer("default", {.updater = Adam(), .losses = {"y"}}).step(feedsFor(sd));
    sd.setOutputs(sd.gradients("y", {"w"}));
    add(sd);
  }
  return seeds;
}

void consumeGraph(std::string_view bytes) {
  std::string file = std::string(bytes) + "\x32\x05\x0D";
  const auto checksum = static_cast<uint32_t>(absl::ComputeCrc32c({bytes.data(), bytes.size()}));
  for (int shift = 0; shift < 32; shift += 8) file += static_cast<char>(checksum >> shift);
  std::istringstream in(file);
  const SameDiff sd = SameDiff::load(in);
  run(sd);
  if (bytes.find("default") != std::string_view::npos) {
    sd.trainer("default").step(feedsFor(sd), {}, soon());
  }
}

Seeds onnxSeeds() {
  Seeds seeds;
  for (const SameDiff& sd : exportableGraphs()) {
    std::ostringstream out;
    sd.exportOnnx(out);
    seeds.push_back(out.str());
  }
  return seeds;
}

void consumeOnnx(std::string_view bytes) {
  std::istringstream in{std::string(bytes)};
  // The parser knows the size of a file, and not that of a stream.
  run(bytes.size() % 2 == 0 ? SameDiff::importOnnx(in) : SameDiff::importOnnx(fileHolding(bytes)));
}

NamedArrays sampleArrays() {
  return {{"a", NDArray::of<float>({{1, 2, 3}, {4, 5, 6}})},
          {"b/c", NDArray::scalarOf(true)},
          {"d", NDArray::zeros({0, 2}, DataType::HALF)}};
}

Seeds npySeeds() {
  Seeds seeds;
  for (const auto& [name, array] : sampleArrays()) {
    saveNpy(scratchFile("seed.npy"), array);
    seeds.push_back(bytesOf(scratchFile("seed.npy")));
  }
  return seeds;
}

Seeds archiveSeeds(std::string_view file) {
  saveArrays(scratchFile(file), sampleArrays());
  return {bytesOf(scratchFile(file))};
}

/// Reads every element.
void touch(const NDArray& array) { array.castTo(DataType::COMPLEX128); }

void touchEach(const NamedArrays& arrays) {
  for (const auto& [name, array] : arrays) touch(array);
}

Seeds indexSeeds() {
  saveArrays(scratchFile("1.safetensors"), sampleArrays());
  saveArrays(scratchFile("2.safetensors"), {{"e", NDArray::ones({2})}});
  return {R"({"metadata": {"total_size": 33}, "weight_map": {"a": "1.safetensors",)"
          R"( "b/c": "1.safetensors", "d": "1.safetensors", "e": "./2.safetensors"}})"};
}

void consumeIndex(std::string_view bytes) {
  touchEach(loadArrays(scratchFolder().write("index.json", bytes)));
}

Seeds idxSeeds() {
  using namespace std::string_literals;
  return {
      "\0\0\x08\x02\0\0\0\x02\0\0\0\x03"
      "abcdef"s,
      "\0\0\x0D\x01\0\0\0\x01\x3F\x80\0\0"s,
      bytesOf(TAPELESS_SOURCE_DIR "/examples/data/digits-labels-idx1-ubyte.gz")};
}

Seeds csvSeeds() {
  using namespace std::string_literals;
  return {"a,b,\"c,\"\"d\"\n1,2.5,NA\n3,-4e2,\"7\"\n",
          "\xEF\xBB\xBFTitle\r\n\r\nx;y\r\n1,5;1.000,25\r\n2;3\r\n",
          "\xFF\xFE"
          "1\0\t\0"
          "2\0\n\0"s};
}

void consumeCsv(std::string_view bytes) {
  const CsvTable table = readCsv(fileHolding(bytes), {.missing = 0});
  for (const std::string& name : table.columns()) table.text(name);
  table.matrix(table.columns());
  table.labels(table.columns().at(0));
  if (bytes.starts_with('i')) table.matrix(table.columns(), DataType::INT16);
}

constexpr Target kTargets[] = {
    {"tlg", graphSeeds, consumeGraph, true},
    {"onnx", onnxSeeds, consumeOnnx, true},
    {"npy", npySeeds, [](std::string_view bytes) { touch(parseNpy(bytes)); }},
    {"npz", [] { return archiveSeeds("seed.npz"); },
     [](std::string_view bytes) { touchEach(parseNpz(bytes)); }},
    {"safetensors", [] { return archiveSeeds("seed.safetensors"); },
     [](std::string_view bytes) { touchEach(parseSafetensors(bytes)); }},
    {"shards", indexSeeds, consumeIndex},
    {"idx", idxSeeds, [](std::string_view bytes) { touch(readIdx(fileHolding(bytes))); }},
    {"csv", csvSeeds, consumeCsv},
};

}  // namespace

std::span<const Target> targets() { return kTargets; }

}  // namespace tapeless::fuzz
