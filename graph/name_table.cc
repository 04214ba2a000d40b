#include "tapeless/graph/name_table.h"

#include <algorithm>
#include <locale>
#include <numeric>
#include <utility>
#include <vector>

#include <absl/strings/escaping.h>

#include "tapeless/core/errors.h"

namespace tapeless {
namespace {

size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

ValueId NameTable::find(std::string_view name) const {
  const auto found = ids_.find(name);
  return found == ids_.end() ? kNoValue : found->second;
}

ValueId NameTable::at(std::string_view name) const {
  const ValueId id = find(name);
  if (id != kNoValue) return id;
  constexpr size_t kLongestCompared = 64;
  std::string hint;
  size_t closest = std::min<size_t>(name.size() / 2 + 1, 3);
  for (const auto& [other, unused] : ids_) {
    if (std::max(name.size(), other.size()) > kLongestCompared) continue;
    const size_t distance = other.ends_with(message("/", name)) ? 0 : editDistance(name, other);
    if (distance < closest) {
      closest = distance;
      hint = message(". Did you mean '", other, "'?");
    }
  }
  throw ValueError("there is no variable named '", name, "'", hint);
}

void NameTable::requireFree(std::string_view name) const {
  requireValidName(name);
  if (ids_.contains(name)) throw ValueError("the name '", name, "' is taken");
}

std::string NameTable::qualify(std::string_view name) const {
  requireValidName(name);
  return scope + std::string(name);
}

std::string NameTable::generate(std::string_view base) {
  const std::string stem = qualify(base);
  int64_t& count = generated_[stem];
  while (true) {
    std::string name = message(stem, ':', ++count);
    if (!ids_.contains(name)) return name;
  }
}

bool isValidUtf8(std::string_view text) {
  static const auto& decoder =
      std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  const auto* first = reinterpret_cast<const char8_t*>(text.data());
  std::mbstate_t state{};
  return std::cmp_equal(decoder.length(state, first, first + text.size(), text.size()),
                        text.size());
}

void requireValidName(std::string_view name) {
  if (name.empty()) throw ValueError("a name cannot be empty");
  if (!isValidUtf8(name)) {
    throw ValueError("the name '", absl::CHexEscape(std::string(name)), "' is not valid UTF-8");
  }
}

}  // namespace tapeless
