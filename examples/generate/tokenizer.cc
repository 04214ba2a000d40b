#include "tokenizer.h"

#include <algorithm>
#include <fstream>
#include <locale>
#include <span>
#include <stdexcept>

#include <nlohmann/json.hpp>

namespace {

enum class Kind : uint8_t { Letter, Digit, Space, Other };

struct Character {
  wchar_t code;
  Kind kind;
  size_t begin;  ///< In the text.
};

/// The C library tells the kinds. Unlike Unicode's own classes it takes some marks and rare digits
/// for letters, so words with those may be cut elsewhere. No text is lost by that.
std::vector<Character> charactersOf(std::string_view text) {
  static const std::locale kUtf8("C.UTF-8");
  const auto& decoder = std::use_facet<std::codecvt<wchar_t, char, std::mbstate_t>>(kUtf8);
  std::vector<Character> characters;
  for (const char* at = text.data(); at != text.data() + text.size();) {
    Character& next = characters.emplace_back(0, Kind::Other, at - text.data());
    std::mbstate_t state{};
    wchar_t* written = nullptr;
    decoder.in(state, at, text.data() + text.size(), at, &next.code, &next.code + 1, written);
    if (written == &next.code) throw std::runtime_error("the text is not UTF-8");
    constexpr std::wstring_view kUnbrokenSpaces = L"\u0085\u00a0\u2007\u202f";
    if (std::isalpha(next.code, kUtf8)) next.kind = Kind::Letter;
    if (std::isdigit(next.code, kUtf8)) next.kind = Kind::Digit;
    if (std::isspace(next.code, kUtf8) || kUnbrokenSpaces.find(next.code) != std::string::npos) {
      next.kind = Kind::Space;
    }
  }
  return characters;
}

/// A word is an ending such as "'s", or a run of one kind with the blank before it. Gives how many
/// of `rest`, the characters up to the end of `text`, the first one has.
size_t lengthOfWord(std::span<const Character> rest, std::string_view text) {
  for (const std::string_view ending : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}) {
    if (text.substr(rest[0].begin).starts_with(ending)) return ending.size();
  }
  const bool startsWithBlank = rest[0].code == ' ' && rest.size() > 1;
  const Kind kind = rest[startsWithBlank ? 1 : 0].kind;
  size_t length = 1;
  while (length < rest.size() && rest[length].kind == kind) ++length;
  // The last of several spaces is left for the word that follows.
  return kind == Kind::Space && length > 1 && length < rest.size() ? length - 1 : length;
}

std::vector<std::string_view> wordsOf(std::string_view text, bool splitsDigits) {
  const std::vector<Character> all = charactersOf(text);
  const auto startOf = [&](auto at) { return at == all.end() ? text.size() : at->begin; };
  const auto standsAlone = [&](const Character& c) {
    return splitsDigits && c.kind == Kind::Digit;
  };
  std::vector<std::string_view> words;
  for (auto first = all.begin(); first != all.end();) {
    const auto end = standsAlone(*first) ? first + 1 : std::find_if(first, all.end(), standsAlone);
    while (first != end) {
      const size_t begin = first->begin;
      first += static_cast<ptrdiff_t>(lengthOfWord({first, end}, text.substr(0, startOf(end))));
      words.push_back(text.substr(begin, startOf(first) - begin));
    }
  }
  return words;
}

/// The file spells each byte as a visible character. The others have those from 256 on, in order.
std::string bytesOf(std::string_view spelling) {
  static const std::string kInvisible = [] {
    std::string bytes;
    for (int byte = 0; byte < 256; ++byte) {
      const bool isVisible = (byte > ' ' && byte <= '~') || (byte > 0xA0 && byte != 0xAD);
      if (!isVisible) bytes += static_cast<char>(byte);
    }
    return bytes;
  }();
  std::string bytes;
  for (const Character& each : charactersOf(spelling)) {
    bytes += each.code < 256 ? static_cast<char>(each.code) : kInvisible.at(each.code - 256);
  }
  return bytes;
}

}  // namespace

Tokenizer::Tokenizer(const std::filesystem::path& file) {
  std::ifstream in(file);
  if (!in) throw std::runtime_error("cannot read " + file.string());
  const nlohmann::json all = nlohmann::json::parse(in);
  const nlohmann::json& cutting = all.at("pre_tokenizer");
  for (const nlohmann::json& step :
       cutting.value("pretokenizers", nlohmann::json::array({cutting}))) {
    const bool isForDigits = step.at("type") == "Digits" && step.at("individual_digits") == true;
    if (!isForDigits && step.at("type") != "ByteLevel") {
      throw std::runtime_error(file.string() +
                               " cuts text into words in a way that is not supported");
    }
    splitsDigits_ |= isForDigits;
  }
  for (const auto& [spelling, token] : all.at("model").at("vocab").items()) {
    tokens_[texts_[token] = bytesOf(spelling)] = token;
  }
  for (const nlohmann::json& special : all.at("added_tokens")) {
    tokens_[texts_[special.at("id")] = special.at("content")] = special.at("id");
  }
  for (const nlohmann::json& merge : all.at("model").at("merges")) {
    // Older files join the two parts with a blank.
    const std::string both =
        merge.is_string() ? merge.get<std::string>()
                          : merge.at(0).get<std::string>() + ' ' + merge.at(1).get<std::string>();
    const std::string first = bytesOf(both.substr(0, both.find(' ')));
    const std::string second = bytesOf(both.substr(both.find(' ') + 1));
    merges_.insert({{tokenOf(first), tokenOf(second)}, {merges_.size(), tokenOf(first + second)}});
  }
}

int64_t Tokenizer::tokenOf(const std::string& text) const {
  const auto found = tokens_.find(text);
  if (found == tokens_.end()) throw std::runtime_error("the model has no token for '" + text + "'");
  return found->second;
}

/// Joins the pair that was learnt first, for as long as there is one.
void Tokenizer::encodeWord(std::string_view word, std::vector<int64_t>& tokens) const {
  std::vector<int64_t> parts;
  for (const char byte : word) parts.push_back(tokenOf({byte}));
  for (;;) {
    const Merge* best = nullptr;
    auto place = parts.begin();
    for (auto at = parts.begin(); at + 1 != parts.end(); ++at) {
      const auto found = merges_.find({at[0], at[1]});
      if (found == merges_.end() || (best != nullptr && best->rank <= found->second.rank)) continue;
      best = &found->second;
      place = at;
    }
    if (best == nullptr) break;
    *parts.erase(place) = best->token;
  }
  tokens.insert(tokens.end(), parts.begin(), parts.end());
}

std::vector<int64_t> Tokenizer::encode(std::string_view text) const {
  std::vector<int64_t> tokens;
  for (const std::string_view word : wordsOf(text, splitsDigits_)) encodeWord(word, tokens);
  return tokens;
}
