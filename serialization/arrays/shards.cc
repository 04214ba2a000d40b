// Arrays that are spread over several safetensors files. A JSON index says which file has each.

#include <map>
#include <set>
#include <tuple>

#include <nlohmann/json.hpp>

#include "serialization/arrays/formats.h"
#include "serialization/companion_file.h"

namespace tapeless {
namespace {

constexpr std::string_view kWeightMap = "weight_map";

/// A parser keeps only the last of two equal keys.
void requireUniqueNames(const std::string& text) {
  using nlohmann::json;
  constexpr int kDeepest = 32;
  std::set<std::string> sections;
  std::set<std::string> names;
  bool isInMap = false;
  const auto check = [&](int depth, json::parse_event_t event, const json& parsed) {
    if (depth > kDeepest) throw FileError("it nests too deeply");
    if (event != json::parse_event_t::key) return false;
    const auto& key = parsed.get_ref<const std::string&>();
    if (depth == 1) isInMap = key == kWeightMap;
    if (isInMap && depth <= 2 && !(depth == 1 ? sections : names).insert(key).second) {
      throw FileError("it lists '", key, "' twice");
    }
    return false;
  };
  std::ignore = json::parse(text, check);
}

/// The name of each array's shard.
std::map<std::string, std::string> parseIndex(FileBytes& file) {
  if (file.size() > kLongestJson) throw FileError("it is too long for an index of shards");
  const std::string text = file.text(0, file.size());
  nlohmann::json index;
  try {
    requireUniqueNames(text);
    index = nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    throw FileError("it is not JSON in UTF-8: ", error.what());
  }
  const auto map = index.find(kWeightMap);
  if (map == index.end() || !map->is_object()) {
    throw FileError("it is not an index of shards: it has no object '", kWeightMap, "'");
  }
  std::map<std::string, std::string> shardOf;
  for (auto entry = map->begin(); entry != map->end(); ++entry) {
    if (!entry->is_string()) throw FileError("it names no shard for '", entry.key(), "'");
    shardOf.emplace(entry.key(), entry->get<std::string>());
  }
  return shardOf;
}

Catalog openShard(const std::filesystem::path& index, const std::string& shard) {
  std::filesystem::path path;
  try {
    path = companionFile(index, shard);
  } catch (const FileError& error) {
    throw FileError("the shard ", error.what());
  }
  Catalog arrays = within("the shard", shard,
                          [&] { return openSafetensors(std::make_shared<FileBytes>(path)); });
  for (auto& [name, stored] : arrays) {
    stored.read = [shard, read = std::move(stored.read)] {
      return within("the shard", shard, read);
    };
  }
  return arrays;
}

}  // namespace

Catalog openShards(const std::filesystem::path& path, FileBytes& index) {
  const std::map<std::string, std::string> shardOf = parseIndex(index);
  std::map<std::string, Catalog> shards;
  Catalog arrays;
  for (const auto& [name, shard] : shardOf) {
    const auto [opened, isNew] = shards.try_emplace(shard);
    if (isNew) opened->second = openShard(path, shard);
    if (!arrays.insert(opened->second.extract(name)).inserted) {
      throw FileError("the array '", name, "' is missing from its shard '", shard, "'");
    }
  }
  for (const auto& [shard, left] : shards) {
    if (left.empty()) continue;
    const std::string& name = left.begin()->first;
    if (!shardOf.contains(name)) {
      throw FileError("it does not list the array '", name, "' of the shard '", shard, "'");
    }
    throw FileError("the array '", name, "' is in both '", shardOf.at(name), "' and '", shard, "'");
  }
  return arrays;
}

}  // namespace tapeless
