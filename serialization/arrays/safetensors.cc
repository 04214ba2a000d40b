// The safetensors file: the length of a JSON header, that header, and the elements of all arrays.

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include <nlohmann/json.hpp>

#include "serialization/arrays/formats.h"
#include "serialization/data_type_codes.h"
#include "serialization/raw_bytes.h"
#include "tapeless/core/errors.h"
#include "tapeless/graph/name_table.h"

namespace tapeless {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kMetadataKey = "__metadata__";

constexpr auto kSafetensorsCodes = dataTypeCodes<std::string_view>({
    {DataType::BOOL, "BOOL"},
    {DataType::INT8, "I8"},
    {DataType::INT16, "I16"},
    {DataType::INT32, "I32"},
    {DataType::INT64, "I64"},
    {DataType::UINT8, "U8"},
    {DataType::UINT16, "U16"},
    {DataType::UINT32, "U32"},
    {DataType::UINT64, "U64"},
    {DataType::HALF, "F16"},
    {DataType::BFLOAT16, "BF16"},
    {DataType::FLOAT, "F32"},
    {DataType::DOUBLE, "F64"},
    {DataType::COMPLEX64, "C64"},
});

struct HeaderEntry {
  std::string name;
  DataType dtype;
  std::vector<int64_t> sizes;
  uint64_t begin;
  uint64_t end;
};

Json parseJsonHeader(std::string_view text) {
  std::set<std::string> names;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > 3) throw FileError("its header nests too deeply");
    if (depth == 1 && event == Json::parse_event_t::key &&
        !names.insert(parsed.get_ref<const std::string&>()).second) {
      throw FileError("it has two arrays named ", parsed.dump());
    }
    return false;
  };
  // The checking pass keeps nothing: with a callback, the time grows with the square of what is
  // kept.
  std::ignore = Json::parse(text, check, /*allow_exceptions=*/false);
  Json header = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!header.is_object()) throw FileError("its header is not a JSON object");
  return header;
}

std::vector<int64_t> countsAt(const Json& entry, const char* key) {
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array()) throw FileError("it has no list '", key, "'");
  std::vector<int64_t> counts;
  for (const Json& count : *list) {
    if (!count.is_number_unsigned() || count.get<int64_t>() < 0) {
      throw FileError("its '", key, "' cannot hold ", count.dump());
    }
    counts.push_back(count.get<int64_t>());
  }
  return counts;
}

HeaderEntry parseEntry(const std::string& name, const Json& entry) {
  const auto dtype = entry.find("dtype");
  if (dtype == entry.end() || !dtype->is_string()) throw FileError("it has no dtype");
  const auto& code = dtype->get_ref<const std::string&>();
  const std::optional<DataType> found = kSafetensorsCodes.dataTypeOf(code);
  if (!found) throw FileError("its dtype '", code, "' is not supported");
  const std::vector<int64_t> range = countsAt(entry, "data_offsets");
  if (range.size() != 2 || range[0] > range[1]) throw FileError("it cannot lie at ", range);
  return {name, *found, countsAt(entry, "shape"), static_cast<uint64_t>(range[0]),
          static_cast<uint64_t>(range[1])};
}

/// `start` is where the file's data begins.
StoredArray openEntry(const std::shared_ptr<FileBytes>& file, uint64_t start,
                      const HeaderEntry& entry) {
  if (entry.end > file->size() - start) throw FileError("the file is cut before its end");
  const uint64_t count = entry.end - entry.begin;
  const auto read = [=] {
    NDArray array = arrayForBytes(entry.sizes, entry.dtype, count);
    file->read(start + entry.begin, static_cast<char*>(array.mutableRawData()), count);
    normalizeBools(array);
    return array;
  };
  return {{entry.dtype, shapeForBytes(entry.sizes, entry.dtype, count)},
          [read, name = entry.name] { return within("the array", name, read); }};
}

}  // namespace

Catalog openSafetensors(const std::shared_ptr<FileBytes>& file) {
  uint64_t length = 0;
  if (file->text(sizeof length, 1) != "{") {
    throw FileError("it is neither a safetensors nor a .npz file");
  }
  std::memcpy(&length, file->text(0, sizeof length).data(), sizeof length);
  if (length > std::min(file->size() - sizeof length, kLongestJson)) {
    throw FileError("it is cut or damaged: its header cannot have ", length, " bytes");
  }
  const Json header = parseJsonHeader(file->text(sizeof length, length));
  const uint64_t start = sizeof length + length;

  std::multimap<std::pair<uint64_t, uint64_t>, HeaderEntry> byPlace;
  for (auto item = header.begin(); item != header.end(); ++item) {
    if (item.key() == kMetadataKey) continue;
    const HeaderEntry entry =
        within("the array", item.key(), [&] { return parseEntry(item.key(), *item); });
    byPlace.emplace(std::pair(entry.begin, entry.end), entry);
  }
  Catalog arrays;
  uint64_t covered = 0;
  for (const auto& placed : byPlace) {
    const HeaderEntry& entry = placed.second;
    within("the array", entry.name, [&] {
      if (entry.begin != covered) throw FileError("it overlaps another, or follows a gap");
      arrays.emplace(entry.name, openEntry(file, start, entry));
    });
    covered = entry.end;
  }
  if (start + covered != file->size()) throw FileError("it goes on after its last array");
  return arrays;
}

void writeSafetensors(const NamedArrays& arrays, const ByteSink& sink) {
  // With the widest elements first, each array is aligned.
  std::multimap<size_t, const NamedArrays::value_type*, std::greater<>> byWidth;
  for (const auto& named : arrays) byWidth.emplace(sizeOf(named.second.dataType()), &named);
  Json header = Json::object();
  uint64_t offset = 0;
  for (const auto& entry : byWidth) {
    const std::string& name = entry.second->first;
    const NDArray& array = entry.second->second;
    const std::optional<std::string_view> code = kSafetensorsCodes.codeOf(array.dataType());
    within("the array", name, [&] {
      requireValidName(name);
      if (name == kMetadataKey) throw ValueError("the format reserves that name");
      if (!code) throw TypeError("safetensors cannot hold ", array.dataType());
    });
    header[name] = {{"dtype", *code},
                    {"shape", array.shape().dims()},
                    {"data_offsets", {offset, offset + array.byteSize()}}};
    offset += array.byteSize();
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  sink(rawBytesOf(NDArray::scalarOf(uint64_t{text.size()})));
  sink(text);
  for (const auto& entry : byWidth) sink(rawBytesOf(entry.second->second.contiguous()));
}

}  // namespace tapeless
