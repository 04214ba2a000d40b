// Builds a language model of Llama's kind, such as HuggingFaceTB/SmolLM2-135M-Instruct, from its
// safetensors, and streams its answer to a prompt. The folder needs config.json, tokenizer.json and
// the weights.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>

#include <CLI/CLI.hpp>
#include <tapeless/tapeless.h>

#include "generate/llama.h"
#include "generate/tokenizer.h"

namespace {

using namespace tapeless;
using Tokens = std::vector<int64_t>;

struct Settings {
  std::filesystem::path model;
  std::string prompt;
  std::string system = "You are a helpful assistant.";
  bool continues = false;
  bool showsTokens = false;
  std::filesystem::path perplexityOf;
  std::string weights = "stored";
  int64_t mostTokens = 256;
  SamplingOptions sampling = {.temperature = 0};
  uint64_t seed = 0;
};

Llama build(const Settings& settings) {
  Llama model(settings.model, settings.weights == "float32", settings.sampling);
  if (settings.weights == "int8") model.sd = model.sd.quantize({WeightFormat::INT8});
  if (settings.weights == "int4") model.sd = model.sd.quantize({WeightFormat::INT4});
  model.sd.setSeed(settings.seed);
  return model;
}

/// The turns of a chat in the ChatML format, up to where the model answers.
Tokens chatOf(const Tokenizer& tokenizer, const Settings& settings) {
  Tokens tokens;
  const auto add = [&](const std::string& special, const std::string& text) {
    tokens.push_back(tokenizer.tokenOf(special));
    std::ranges::copy(tokenizer.encode(text), std::back_inserter(tokens));
  };
  for (const std::string& turn : {"system\n" + settings.system, "user\n" + settings.prompt}) {
    add("<|im_start|>", turn);
    add("<|im_end|>", "\n");
  }
  add("<|im_start|>", "assistant\n");
  return tokens;
}

void generate(const Tokenizer& tokenizer, const Settings& settings) {
  const Tokens prompt =
      settings.continues ? tokenizer.encode(settings.prompt) : chatOf(tokenizer, settings);
  if (prompt.empty()) throw ValueError("there is no text to continue");
  const int64_t end = tokenizer.tokenOf(settings.continues ? "<|endoftext|>" : "<|im_end|>");
  // Once the graph has gone, each weight is held in one form only.
  Function next = build(settings).compile("next");

  NDArray token = next.run({NDArray::vectorOf(prompt)})[0];
  const double start = steadySeconds();
  int64_t steps = 0;
  for (; token.item<int64_t>() != end; ++steps) {
    const auto number = token.item<int64_t>();
    std::cout << (settings.showsTokens ? message(number, ' ') : tokenizer.textOf(number))
              << std::flush;
    if (steps + 1 == settings.mostTokens) break;
    token = next.run({token})[0];
  }
  std::cout << '\n';
  if (steps == 0) return;
  std::cerr << std::lround(static_cast<double>(steps) / (steadySeconds() - start))
            << " tokens a second\n";
}

/// The text is cut into windows, each of which the model reads by itself.
void measurePerplexity(const Tokenizer& tokenizer, const Settings& settings) {
  constexpr int64_t kWindow = 512;
  std::ostringstream text;
  text << std::ifstream(settings.perplexityOf).rdbuf();
  const NDArray tokens = NDArray::vectorOf(tokenizer.encode(text.str()));
  if (tokens.size() < 2) throw ValueError("the text is too short");

  const Llama model = build(settings);
  const SameDiff& sd = model.sd;
  const auto rows = [&](const char* name, int64_t first) {
    return sd.getVariable(name).get(
        {SDIndex::interval(first, sd.size(sd.getVariable("tokens")) - 1 + first)});
  };
  Function loss = model.compile(
      sd.sum(sd.loss().sparseSoftmaxCrossEntropy(rows("logits", 0), rows("tokens", 1))));
  double total = 0;
  int64_t count = 0;
  for (int64_t first = 0; first + 1 < tokens.size(); first += kWindow) {
    const NDArray window =
        tokens.slice({indices::slice(first, std::min(first + kWindow, tokens.size()))});
    model.forget(loss);
    total += loss.run({window})[0].item();
    count += window.size() - 1;
  }
  std::cout << "perplexity " << std::exp(total / static_cast<double>(count)) << " over " << count
            << " tokens\n";
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Streams a language model's answer to a prompt.");
  Settings settings;
  app.option_defaults()->always_capture_default();
  app.add_option("--model", settings.model, "The folder of a model of Llama's kind")
      ->required()
      ->check(CLI::ExistingDirectory);
  CLI::App* task = app.add_option_group("task")->require_option(1);
  task->add_option("--prompt", settings.prompt, "What to answer");
  task->add_option("--perplexity", settings.perplexityOf, "A text to measure the model on")
      ->check(CLI::ExistingFile);
  app.add_option("--system", settings.system, "What the model is told before the prompt");
  app.add_flag("--continue", settings.continues, "Go on with the prompt's text, and do not chat");
  app.add_flag("--ids", settings.showsTokens, "Print the tokens' numbers");
  app.add_option("--weights", settings.weights, "How to hold the weights")
      ->check(CLI::IsMember({"stored", "float32", "int8", "int4"}));
  app.add_option("--tokens", settings.mostTokens, "The most to write")->check(CLI::PositiveNumber);
  app.add_option("--temperature", settings.sampling.temperature, "0 takes the likeliest token");
  app.add_option("--top-k", settings.sampling.topK, "Draw among so many; 0 for all");
  app.add_option("--top-p", settings.sampling.topP, "Draw among those that are so likely together");
  app.add_option("--seed", settings.seed, "For the draws");
  CLI11_PARSE(app, argc, argv);

  try {
    const Tokenizer tokenizer(settings.model / "tokenizer.json");
    (settings.perplexityOf.empty() ? generate : measurePerplexity)(tokenizer, settings);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
