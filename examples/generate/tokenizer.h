#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

/// Byte-pair encoding as GPT-2 has it, from Hugging Face's `tokenizer.json`.
class Tokenizer {
 public:
  explicit Tokenizer(const std::filesystem::path& file);

  /// For plain text, in which the name of a special token is only text.
  std::vector<int64_t> encode(std::string_view text) const;
  /// The bytes of a token, which may be part of a character.
  const std::string& textOf(int64_t token) const { return texts_.at(token); }
  /// A special token, such as "<|im_end|>".
  int64_t tokenOf(const std::string& text) const;

 private:
  struct Merge {
    size_t rank;
    int64_t token;
  };

  void encodeWord(std::string_view word, std::vector<int64_t>& tokens) const;

  std::unordered_map<std::string, int64_t> tokens_;
  std::unordered_map<int64_t, std::string> texts_;
  std::map<std::array<int64_t, 2>, Merge> merges_;
  bool splitsDigits_ = false;
};
