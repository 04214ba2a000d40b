#include "protobuf_mutator.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>
#include <random>
#include <vector>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/unknown_field_set.h>

namespace tapeless::fuzz {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;
using google::protobuf::io::CodedOutputStream;

class FieldMutator {
 public:
  explicit FieldMutator(uint64_t seed) : random_(seed) {}

  /// False if `bytes` is no message.
  bool changeMessage(std::string& bytes) {
    UnknownFieldSet fields;
    if (!fields.ParseFromString(bytes) || fields.empty()) return false;
    const int index = chooseField(fields);
    UnknownField& field = *fields.mutable_field(index);
    if (oneIn(16)) {
      fields.DeleteSubrange(index, 1);
    } else if (oneIn(16)) {
      UnknownFieldSet copy;
      copy.AddField(field);
      fields.MergeFrom(copy);
    } else if (field.type() == UnknownField::TYPE_VARINT) {
      field.set_varint(numberInPlaceOf(field.varint()));
    } else if (field.type() == UnknownField::TYPE_LENGTH_DELIMITED) {
      std::string inner(field.length_delimited());
      // A short list of numbers may well parse as a message.
      if ((inner.size() <= 8 && oneIn(2)) || !changeMessage(inner)) changeList(inner);
      field.set_length_delimited(inner);
    }
    return fields.SerializeToString(&bytes);
  }

 private:
  bool oneIn(uint64_t count) { return random_() % count == 0; }

  /// A long field holds more to change. Text, such as a name, is mostly left to libFuzzer.
  int chooseField(const UnknownFieldSet& fields) {
    std::vector<double> weights(fields.field_count(), 2);
    for (int i = 0; i < fields.field_count(); ++i) {
      if (fields.field(i).type() != UnknownField::TYPE_LENGTH_DELIMITED) continue;
      const auto isNotText = [](unsigned char byte) { return std::isprint(byte) == 0; };
      const auto count = std::ranges::count_if(fields.field(i).length_delimited(), isNotText);
      weights[i] = 0.05 + static_cast<double>(count);
    }
    return std::discrete_distribution<int>(weights.begin(), weights.end())(random_);
  }

  /// A neighbour, a small number, or one next to a power of two of either sign.
  uint64_t numberInPlaceOf(uint64_t old) {
    const uint64_t nudge = random_() % 3 - 1;
    if (oneIn(3)) return (oneIn(2) ? old : random_() % 8) + nudge;
    const uint64_t power = uint64_t{1} << (oneIn(3) ? 63 - random_() % 2 : random_() % 64);
    return (oneIn(4) ? -power : power) + nudge;
  }

  /// Changes one of its numbers, taking them for the INT64 data of a tensor or for packed varints.
  void changeList(std::string& bytes) {
    if (!bytes.empty() && bytes.size() % sizeof(uint64_t) == 0 && oneIn(2)) {
      char* element = &bytes[random_() % (bytes.size() / sizeof(uint64_t)) * sizeof(uint64_t)];
      const uint64_t number = numberInPlaceOf(static_cast<uint8_t>(*element));
      std::memcpy(element, &number, sizeof(number));
      return;
    }
    const auto continues = [&](size_t i) { return i < bytes.size() && (bytes[i] & 0x80) != 0; };
    size_t begin = random_() % (bytes.size() + 1);
    while (begin > 0 && continues(begin - 1)) --begin;
    size_t end = begin;
    while (continues(end)) ++end;
    std::array<uint8_t, 10> varint{};
    uint8_t* last = CodedOutputStream::WriteVarint64ToArray(
        numberInPlaceOf(static_cast<uint8_t>(bytes[begin])), varint.data());
    bytes.replace(begin, end + 1 - begin, std::string(varint.data(), last));
  }

  std::mt19937_64 random_;
};

}  // namespace

std::string withOneFieldChanged(const std::string& bytes, uint64_t seed) {
  std::string changed = bytes;
  FieldMutator(seed).changeMessage(changed);
  return changed;
}

}  // namespace tapeless::fuzz
