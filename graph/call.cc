#include "tapeless/graph/call.h"

#include <algorithm>
#include <string_view>

namespace tapeless {

namespace {

std::span<const SharedName> firstFew(const std::vector<SharedName>& names) {
  constexpr size_t kMostNamed = 6;
  return std::span(names).first(std::min(names.size(), kMostNamed));
}

}  // namespace

std::string Call::listOfArguments(std::string_view quote) const {
  std::string list;
  for (const SharedName& name : firstFew(arguments)) {
    list += message(list.empty() ? "" : ", ", quote, *name, quote);
  }
  return list;
}

void Call::explain(Error& error) const {
  const bool namesAll = std::ranges::all_of(firstFew(arguments), [&](const SharedName& name) {
    return std::string_view(error.what()).find(message("'", *name, "'")) != std::string_view::npos;
  });
  error.addContext(builder + (result ? message(" '", *result, "'") : "") +
                   (namesAll ? "" : message(" (of ", listOfArguments("'"), ")")));
  if (!place.empty()) error.addPlace(place);
}

}  // namespace tapeless
