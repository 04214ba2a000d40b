#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include <tapeless/tapeless.h>

/// A language model of Llama's kind, from Hugging Face's `config.json` and safetensors.
///
/// Its graph takes the "tokens" that are new, and gives the "logits" of each one's successor, and
/// the "next" token after the last. It computes in float32.
class Llama {
 public:
  /// With `widens` the weights become float32. Otherwise they stay as the file has them.
  Llama(const std::filesystem::path& folder, bool widens,
        const tapeless::SamplingOptions& sampling);

  /// A function that remembers the keys and values of the tokens that it has been given.
  tapeless::Function compile(const tapeless::VarRef& output) const;
  /// Makes it start on a new text.
  void forget(tapeless::Function& function) const;

  tapeless::SameDiff sd;

 private:
  using SDVariable = tapeless::SDVariable;

  SDVariable weight(const std::string& name);
  SDVariable linear(const SDVariable& x, const std::string& name);
  SDVariable normalized(const SDVariable& x, const std::string& name);
  SDVariable withPast(const SDVariable& rows);
  SDVariable attend(const SDVariable& x, const std::string& layer);

  tapeless::NamedArrays unused_;
  bool widens_;
  int64_t headSize_ = 0;
  int64_t keyHeads_ = 0;
  double epsilon_ = 0;
  tapeless::RotaryOptions rotary_;
  SDVariable positions_;
  std::vector<tapeless::StateLink> cache_;
};
