#include "tapeless/training/profile.h"

#include <algorithm>
#include <functional>

#include <absl/strings/str_format.h>

#include "serialization/chrome_trace.h"
#include "tapeless/graph/call.h"

namespace tapeless {
namespace {

std::string abridgedOps(const std::string& ops) {
  constexpr size_t kMostLetters = 44;
  if (ops.size() <= kMostLetters) return ops;
  return ops.substr(0, ops.rfind(' ', kMostLetters - 4)) + " ...";
}

}  // namespace

void Profile::stepDone(std::string_view ops, const Call* call, double start, double end,
                       double own) {
  std::string origin = call == nullptr ? "" : call->builder;
  if (call != nullptr && call->result) origin += message(" '", *call->result, "'");
  const auto [entry, isNew] = positions_.try_emplace({std::string(ops), origin}, rows_.size());
  if (isNew) rows_.push_back({std::string(ops), std::move(origin)});
  ++rows_[entry->second].calls;
  rows_[entry->second].seconds += own;
  constexpr size_t kMostEvents = 200'000;
  if (events_.size() < kMostEvents) events_.push_back({entry->second, start, end - start});
}

double Profile::seconds() const {
  double total = 0;
  for (const Row& row : rows_) total += row.seconds;
  return total;
}

std::vector<Profile::Row> Profile::rows() const {
  std::vector<Row> sorted = rows_;
  std::ranges::sort(sorted, std::greater(), &Row::seconds);
  return sorted;
}

std::string Profile::table(size_t most) const {
  std::vector<Row> shown = rows();
  if (shown.size() > most) {
    Row rest{message("(", shown.size() - most, " more)")};
    for (size_t i = most; i < shown.size(); ++i) {
      rest.calls += shown[i].calls;
      rest.seconds += shown[i].seconds;
    }
    shown.resize(most);
    shown.push_back(rest);
  }
  size_t width = 3;
  for (Row& row : shown) {
    row.ops = abridgedOps(row.ops);
    width = std::max(width, row.ops.size());
  }

  const double total = seconds();
  const auto count = static_cast<double>(std::max<int64_t>(runs_, 1));
  std::string text =
      absl::StrFormat("%10s  %6s  %5s  %-*s  from\n", "ms/run", "share", "calls", width, "ops");
  for (const Row& row : shown) {
    absl::StrAppendFormat(&text, "%10.4f  %5.1f%%  %5g  %-*s  %s\n", 1e3 * row.seconds / count,
                          total > 0 ? 100 * row.seconds / total : 0,
                          static_cast<double>(row.calls) / count, width, row.ops, row.origin);
  }
  absl::StrAppendFormat(&text, "%10.4f  in all, over %d run%s\n", 1e3 * total / count, runs_,
                        runs_ == 1 ? "" : "s");
  return text;
}

void Profile::writeChromeTrace(const std::filesystem::path& path) const {
  std::vector<TraceSpan> spans;
  spans.reserve(events_.size());
  // A loop is reported after its steps, but starts before them.
  const auto first = std::ranges::min_element(events_, {}, &Event::start);
  for (const auto& [row, start, taken] : events_) {
    spans.push_back({rows_[row].ops, rows_[row].origin, start - first->start, taken});
  }
  tapeless::writeChromeTrace(spans, path);
}

}  // namespace tapeless
