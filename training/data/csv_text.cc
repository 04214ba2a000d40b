// From the bytes of a CSV file to its cells.

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <iconv.h>

#include "serialization/raw_bytes.h"
#include "training/data/csv_parts.h"

namespace tapeless {
namespace {

std::string decoded(std::string bytes, const std::string& encoding) {
  iconv_t opened = ::iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(opened) == -1) {
    throw ValueError("there is no encoding '", encoding, "'");
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, ::iconv_close);
  std::string text;
  char* in = bytes.data();
  size_t left = bytes.size();
  for (bool isFlushed = false; !isFlushed;) {
    // A last call without input gives the letter that was waiting for an accent.
    isFlushed = left == 0;
    std::array<char, 65536> chunk{};
    char* out = chunk.data();
    size_t room = chunk.size();
    const bool fails = ::iconv(opened, isFlushed ? nullptr : &in, &left, &out, &room) == SIZE_MAX &&
                       errno != E2BIG;
    text.append(chunk.data(), out);
    const size_t zero = text.find('\0', text.size() - (out - chunk.data()));
    if (!fails && zero == std::string::npos) continue;
    throw FileError("line ", std::ranges::count(text.substr(0, zero), '\n') + 1, " is not ",
                    encoding, " text. Give the encoding, such as \"windows-1252\"");
  }
  return text;
}

std::string_view trimmedCell(std::string_view cell) {
  for (size_t before = 0; std::exchange(before, cell.size()) != cell.size();) {
    while (!cell.empty() && absl::ascii_isspace(cell.front())) cell.remove_prefix(1);
    while (!cell.empty() && absl::ascii_isspace(cell.back())) cell.remove_suffix(1);
    consumePrefix(cell, kNoBreakSpace);
    if (cell.ends_with(kNoBreakSpace)) cell.remove_suffix(kNoBreakSpace.size());
  }
  return cell;
}

}  // namespace

std::string readTextFile(const std::filesystem::path& path, std::string encoding) {
  std::string bytes = readWholeFile(path);
  if (encoding.empty()) {
    encoding = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF") ? "UTF-16" : "UTF-8";
  }
  const std::string text = decoded(std::move(bytes), encoding);
  return absl::StrReplaceAll(absl::StripPrefix(text, "\uFEFF"),
                             {{"\r\r\n", "\n"}, {"\r\n", "\n"}, {"\r", "\n"}});
}

CsvRecords::CsvRecords(std::string_view text, char separator, int64_t line, size_t most) {
  for (; !text.empty() && size() < most; ++line) {
    const std::string_view start = text;
    Record record{line, bounds_.size() - 1, 0};
    do {
      readCell(text, separator, line);
      if (!fault_.empty()) return;
      ++record.width;
    } while (consumePrefix(text, {&separator, 1}));
    consumePrefix(text, "\n");
    if (bounds_[record.firstCell] < letters_.size()) {
      records_.push_back(record);
    } else {
      bounds_.resize(record.firstCell + 1);
      const std::string_view written = start.substr(0, start.size() - text.size());
      blanks_.push_back({record.line, written.find('"') != std::string_view::npos});
    }
  }
}

void CsvRecords::keepBlankRowsAfter(size_t record) {
  const int64_t first = line(record);
  const int64_t last = records_.back().line;
  for (const Blank& blank : blanks_) {
    if (blank.line > first && (blank.line < last || blank.isQuoted)) {
      records_.push_back({blank.line, 0, 0});
    }
  }
  std::ranges::sort(records_, {}, &Record::line);
}

void CsvRecords::readCell(std::string_view& text, char separator, int64_t& line) {
  const auto takeUntil = [&](auto isEnd) {
    const std::string_view taken(text.begin(), std::ranges::find_if(text, isEnd));
    text.remove_prefix(taken.size());
    return taken;
  };
  const auto endsCell = [&](char c) { return c == separator || c == '\n'; };
  takeUntil([&](char c) { return c != ' ' && (c != '\t' || c == separator); });
  if (consumePrefix(text, "\"")) {
    std::string quoted;
    for (bool goesOn = true; goesOn;) {
      quoted += takeUntil([](char c) { return c == '"'; });
      if (!consumePrefix(text, "\"")) {
        fault_ = message("line ", line, " opens a quote that is never closed");
      }
      goesOn = consumePrefix(text, "\"");
      if (goesOn) quoted += '"';
    }
    if (!trimmedCell(takeUntil(endsCell)).empty()) {
      fault_ = message("on line ", line, ", a quoted cell goes on after its closing quote");
    }
    line += std::ranges::count(quoted, '\n');
    letters_ += trimmedCell(quoted);
  } else {
    letters_ += trimmedCell(takeUntil(endsCell));
  }
  bounds_.push_back(letters_.size());
}

size_t CsvRecords::usedWidth(size_t record) const {
  size_t used = width(record);
  while (used > 0 && cell(record, used - 1).empty()) --used;
  return used;
}

std::string_view CsvRecords::cell(size_t record, size_t column) const {
  if (column >= width(record)) return {};
  const size_t index = records_[record].firstCell + column;
  return std::string_view(letters_).substr(bounds_[index], bounds_[index + 1] - bounds_[index]);
}

}  // namespace tapeless
