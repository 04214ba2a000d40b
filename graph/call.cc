#include "tapeless/graph/call.h"

#include <string_view>

namespace tapeless {

void Call::explain(Error& error) const {
  std::string names;
  bool namesAll = true;
  for (const SharedName& argument : arguments) {
    const std::string quoted = message("'", *argument, "'");
    names += (names.empty() ? "" : ", ") + quoted;
    namesAll &= std::string_view(error.what()).find(quoted) != std::string_view::npos;
  }
  error.addContext(builder + (result ? message(" '", *result, "'") : "") +
                   (namesAll ? "" : " (of " + names + ")"));
}

}  // namespace tapeless
