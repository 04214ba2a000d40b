#include "llama.h"

#include <fstream>
#include <string>

#include <nlohmann/json.hpp>

using namespace tapeless;

namespace {

nlohmann::json readConfig(const std::filesystem::path& file) {
  std::ifstream in(file);
  if (!in) throw FileError("cannot read '", file.string(), "'");
  nlohmann::json config = nlohmann::json::parse(in);
  // Newer files keep the rotation's settings in a table of their own.
  config.update(config.value("rope_parameters", nlohmann::json::object()));
  const nlohmann::json usual = {{"model_type", "llama"},
                                {"hidden_act", "silu"},
                                {"rope_scaling", nullptr},
                                {"rope_type", "default"}};
  for (const auto& [key, value] : usual.items()) {
    if (config.value(key, value) == value) continue;
    throw FileError("the ", key, " ", config[key].dump(), " is not supported");
  }
  return config;
}

NamedArrays readWeights(const std::filesystem::path& folder) {
  const std::filesystem::path index = folder / "model.safetensors.index.json";
  return loadArrays(exists(index) ? index : folder / "model.safetensors");
}

}  // namespace

Llama::Llama(const std::filesystem::path& folder, bool widens, const SamplingOptions& sampling)
    : widens_(widens) {
  const nlohmann::json config = readConfig(folder / "config.json");
  const int64_t heads = config.at("num_attention_heads");
  headSize_ = config.value("head_dim", config.at("hidden_size").get<int64_t>() / heads);
  keyHeads_ = config.value("num_key_value_heads", heads);
  epsilon_ = config.at("rms_norm_eps");
  rotary_.base = config.value("rope_theta", rotary_.base);
  unused_ = readWeights(folder);

  const SDVariable tokens = sd.placeHolder("tokens", DataType::INT64, {-1});
  const SDVariable seen = sd.placeHolder("seen", DataType::INT64, {});
  cache_.push_back({seen.name(), sd.math().add("seen_next", seen, sd.size(tokens)).name()});
  positions_ = seen + sd.range(sd.constant(int64_t{0}), sd.size(tokens), sd.constant(int64_t{1}),
                               DataType::INT64);

  const SDVariable table = weight("model.embed_tokens.weight");
  SDVariable x = sd.gather(table, tokens, 0);
  for (int64_t i = 0; i < config.at("num_hidden_layers"); ++i) {
    const std::string layer = message("model.layers.", i, ".");
    x += attend(normalized(x, layer + "input_layernorm"), layer + "self_attn.");
    const SDVariable h = normalized(x, layer + "post_attention_layernorm");
    const SDVariable gate = sd.nn().swish(linear(h, layer + "mlp.gate_proj"));
    x += linear(gate * linear(h, layer + "mlp.up_proj"), layer + "mlp.down_proj");
  }
  x = normalized(x, "model.norm");

  const SDVariable head = unused_.contains("lm_head.weight") ? weight("lm_head.weight") : table;
  sd.mmul("logits", x, sd.transpose(head));
  const SDVariable last = sd.gather(x, {sd.size(tokens) - 1}, 0);
  sd.random().categorical("next", sd.mmul(last, sd.transpose(head)), sampling);
  if (!unused_.empty()) throw FileError("the weight '", unused_.begin()->first, "' has no place");
}

SDVariable Llama::weight(const std::string& name) {
  const auto entry = unused_.extract(name);
  if (!entry) throw FileError("the model lacks the weight '", name, "'");
  const NDArray& stored = entry.mapped();
  // A product reads a half type as it is stored, so this cast costs nothing.
  return sd.var(name, widens_ ? stored.castTo(DataType::FLOAT) : stored).castTo(DataType::FLOAT);
}

SDVariable Llama::linear(const SDVariable& x, const std::string& name) {
  const SDVariable y = sd.mmul(x, sd.transpose(weight(name + ".weight")));
  return unused_.contains(name + ".bias") ? y + weight(name + ".bias") : y;
}

SDVariable Llama::normalized(const SDVariable& x, const std::string& name) {
  return sd.nn().rmsNorm(x, weight(name + ".weight"), -1, epsilon_);
}

/// The keys or values [1, heads, time, size] of all tokens so far.
SDVariable Llama::withPast(const SDVariable& rows) {
  const std::string number = std::to_string(cache_.size());
  const SDVariable past =
      sd.placeHolder("past" + number, DataType::FLOAT, {1, keyHeads_, -1, headSize_});
  const SDVariable present = sd.concat("present" + number, 2, {past, rows});
  cache_.push_back({past.name(), present.name()});
  return present;
}

SDVariable Llama::attend(const SDVariable& x, const std::string& layer) {
  const auto headsOf = [&](const std::string& name) {
    const SDVariable all = linear(x, layer + name);
    return sd.permute(sd.reshape(all, {1, -1, all.getShape()[1] / headSize_, headSize_}),
                      {0, 2, 1, 3});
  };
  const SDVariable q = sd.nn().rotaryEmbedding(headsOf("q_proj"), positions_, rotary_);
  const SDVariable k = sd.nn().rotaryEmbedding(headsOf("k_proj"), positions_, rotary_);
  const SDVariable v = headsOf("v_proj");
  const SDVariable keys = withPast(k);
  const SDVariable mixed = sd.nn().groupedQueryAttention(q, keys, withPast(v), {.causal = true});
  return linear(sd.reshape(sd.permute(mixed, {0, 2, 1, 3}), {-1, q.getShape()[1] * headSize_}),
                layer + "o_proj");
}

Function Llama::compile(const VarRef& output) const {
  Function function = sd.compile({"tokens"}, {output}, {.state = cache_});
  forget(function);
  return function;
}

void Llama::forget(Function& function) const {
  function.setState("seen", NDArray::scalarOf(int64_t{0}));
  for (const StateLink& link : std::span(cache_).subspan(1)) {
    function.setState(link.past, NDArray::zeros({1, keyHeads_, 0, headSize_}));
  }
}
