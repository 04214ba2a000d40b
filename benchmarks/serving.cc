// Times a pretrained model on a run of requests, by the method of peer_serving.py.

#include <algorithm>
#include <cmath>
#include <iostream>
#include <map>
#include <optional>

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>
#include <tapeless/tapeless.h>

#include "measuring.h"

namespace {

using namespace tapeless;

/// The array "7/mask" is the input "mask" of request 7.
std::vector<NamedArrays> loadRequests(const std::string& path) {
  std::vector<NamedArrays> requests;
  for (const auto& [key, array] : loadArrays(path)) {
    const size_t number = std::stoul(key);
    requests.resize(std::max(requests.size(), number + 1));
    requests[number][key.substr(key.find('/') + 1)] = array;
  }
  return requests;
}

/// A model whose inputs "past..." are the outputs "present..." of the request before.
class Server {
 public:
  Server(const SameDiff& sd, const NamedArrays& first) {
    CompileOptions options;
    for (const std::string& name : sd.inputs()) {
      if (name.starts_with("past")) {
        options.state.push_back({name, "present" + name.substr(4)});
      } else {
        inputs_.push_back(name);
      }
    }
    std::vector<std::string> outputs = sd.outputs();
    std::erase_if(outputs, [](const std::string& name) { return name.starts_with("present"); });
    function_ = sd.compile(inputs_, outputs, options);
    for (const StateLink& link : options.state) {
      function_->setState(link.past, first.at(std::string(link.past.name())));
    }
  }

  NDArray answer(const NamedArrays& request) {
    std::vector<NDArray> arrays;
    for (const std::string& name : inputs_) arrays.push_back(request.at(name));
    return function_.value().run(arrays).at(0);
  }

  void setProfile(std::shared_ptr<Profile> profile) {
    function_.value().setProfile(std::move(profile));
  }

 private:
  std::vector<std::string> inputs_;
  std::optional<Function> function_;
};

std::vector<double> sampleOf(const NDArray& array) {
  constexpr int64_t kCount = 256;
  const std::span<const float> all = array.data<const float>();
  std::vector<double> sample(kCount);
  for (int64_t i = 0; i < kCount; ++i) sample[i] = all[i * array.size() / kCount];
  return sample;
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Times tapeless on a run of requests to a model.");
  std::string model;
  std::string requestFile;
  std::string name;
  bool profiles = false;
  app.add_option("MODEL", model, "An .onnx or .tlg file")->required();
  app.add_option("REQUESTS", requestFile, "A .npz file")->required();
  app.add_option("NAME", name, "What to call the workload")->required();
  app.add_flag("--profile", profiles, "Also print where the time goes");
  CLI11_PARSE(app, argc, argv);

  const std::vector<NamedArrays> requests = loadRequests(requestFile);
  const bench::MemoryWatch memory;
  std::optional<Server> server;
  std::vector<double> checks;
  const double firstSeconds = bench::secondsOf([&] {
    server.emplace(model.ends_with(".tlg") ? SameDiff::load(model) : SameDiff::importOnnx(model),
                   requests.at(0));
    checks = sampleOf(server->answer(requests[0]));
  });
  const auto profile = std::make_shared<Profile>();
  if (profiles) server.value().setProfile(profile);
  NDArray last;
  const double seconds = bench::secondsOf([&] {
    for (size_t i = 1; i < requests.size(); ++i) last = server->answer(requests[i]);
  });
  std::ranges::copy(sampleOf(last), std::back_inserter(checks));
  if (profiles) std::cerr << profile->table();
  const nlohmann::ordered_json line = {
      {"workload", name},
      {"engine", "tapeless"},
      {"step_us", std::round(seconds * 1e6 / static_cast<double>(requests.size() - 1))},
      {"first_step_ms", std::round(firstSeconds * 1e3)},
      {"peak_mb", std::round(memory.peakMegabytes())},
      {"checks", checks}};
  std::cout << line.dump() << '\n';
}
