#include "tapeless/core/text.h"

#include <array>
#include <charconv>

#include <absl/strings/str_join.h>

namespace tapeless {

TextPiece::TextPiece(double number) {
  std::array<char, 32> digits{};  // The shortest form that reads back has at most 24 characters.
  text_.assign(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

TextPiece::TextPiece(std::span<const int64_t> list)
    : text_("[" + absl::StrJoin(list, ", ") + "]") {}

std::string joinPieces(std::initializer_list<TextPiece> pieces) {
  std::string joined;
  for (const TextPiece& piece : pieces) joined += piece.text();
  return joined;
}

}  // namespace tapeless
