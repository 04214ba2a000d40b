// Each record is a length, a protobuf `Event` of TensorFlow's, and a checksum after each.

#include "serialization/event_file.h"

#include <array>
#include <bit>
#include <cerrno>
#include <chrono>
#include <fstream>
#include <system_error>

#include <absl/crc/crc32c.h>
#include <google/protobuf/io/coded_stream.h>
#include <unistd.h>

#include "tapeless/core/errors.h"

namespace tapeless {
namespace {

namespace event_fields {
constexpr int kWallTime = 1, kStep = 2, kFileVersion = 3, kSummary = 5, kSessionLog = 7;
constexpr int kSummaryValue = 1, kTag = 1, kSimpleValue = 2, kStatus = 1, kStatusStart = 1;

std::string varint(uint64_t number) {
  std::array<uint8_t, 10> bytes{};
  return {bytes.data(),
          google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(number, bytes.data())};
}

template <class T>
std::string fixed(T number) {
  static_assert(std::endian::native == std::endian::little);
  const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(number);
  return {bytes.begin(), bytes.end()};
}

std::string integer(int field, int64_t value) { return varint(field << 3) + varint(value); }
std::string real(int field, double value) { return varint(field << 3 | 1) + fixed(value); }
std::string real(int field, float value) { return varint(field << 3 | 5) + fixed(value); }
std::string nested(int field, const std::string& content) {
  return varint(field << 3 | 2) + varint(content.size()) + content;
}

std::string withChecksum(const std::string& bytes) {
  const auto checksum = static_cast<uint32_t>(absl::ComputeCrc32c(bytes));
  return bytes + fixed<uint32_t>(std::rotr(checksum, 15) + 0xA282EAD8);
}
}  // namespace event_fields

double wallSeconds() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

EventFile::EventFile(const std::filesystem::path& folder, int64_t firstStep)
    // TensorBoard reads a folder's files in the order of their names.
    : path_(folder /
            message("events.out.tfevents.", std::to_string(wallSeconds()), ".", ::getpid())) {
  using namespace event_fields;
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure) throw FileError("cannot make '", folder.string(), "': ", failure.message());
  addEvent(0, nested(kFileVersion, "brain.Event:2"));
  addEvent(firstStep, nested(kSessionLog, integer(kStatus, kStatusStart)));
  flush();
}

void EventFile::addScalars(int64_t step, const std::map<std::string, double>& values) {
  using namespace event_fields;
  std::string summary;
  for (const auto& [tag, value] : values) {
    summary +=
        nested(kSummaryValue, nested(kTag, tag) + real(kSimpleValue, static_cast<float>(value)));
  }
  addEvent(step, nested(kSummary, summary));
}

void EventFile::addEvent(int64_t step, const std::string& content) {
  using namespace event_fields;
  const std::string event = real(kWallTime, wallSeconds()) + integer(kStep, step) + content;
  pending_ += withChecksum(fixed<uint64_t>(event.size())) + withChecksum(event);
}

void EventFile::flush() {
  if (pending_.empty()) return;
  std::ofstream file(path_, std::ios::binary | std::ios::app);
  if (!(file << pending_ << std::flush)) {
    throw FileError("cannot write '", path_.string(),
                    "': ", std::generic_category().message(errno));
  }
  pending_.clear();
}

}  // namespace tapeless
