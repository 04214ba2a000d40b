#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace [[gnu::visibility("default")]] tapeless {

/// Anything that reads as a string. Excludes `nullptr`, and so the literal 0.
template <class T>
concept Text = std::convertible_to<const T&, std::string_view> && !std::is_null_pointer_v<T>;

template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool>;

/// One piece of a message: text, a number, a list of integers, or a type with a `toString`.
class TextPiece {
 public:
  template <Text T>
  TextPiece(const T& text) : text_(std::string_view(text)) {}
  template <Integer T>
  TextPiece(T number) : text_(std::to_string(number)) {}
  TextPiece(char letter) : text_(1, letter) {}
  TextPiece(double number);
  TextPiece(std::span<const int64_t> list);
  template <class T>
    requires requires(const T& value) { toString(value); }
  TextPiece(const T& value) : text_(toString(value)) {}

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

std::string joinPieces(std::initializer_list<TextPiece> pieces);

/// The pieces, written one after the other.
template <class... Pieces>
std::string message(const Pieces&... pieces) {
  return joinPieces({TextPiece(pieces)...});
}

}  // namespace tapeless
