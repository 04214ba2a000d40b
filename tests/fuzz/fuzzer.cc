// What libFuzzer calls. Its first argument is the corpus, a folder that is named after the target.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "protobuf_mutator.h"
#include "tapeless/core/errors.h"
#include "targets.h"

namespace {

const tapeless::fuzz::Target* chosenTarget = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer fixes these names.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const auto targets = tapeless::fuzz::targets();
  const std::filesystem::path corpus = *argc > 1 ? (*argv)[1] : "";
  const auto target =
      std::ranges::find(targets, corpus.filename().string(), &tapeless::fuzz::Target::name);
  if (target == targets.end()) {
    std::cerr << "the targets are:";
    for (const auto& known : targets) std::cerr << ' ' << known.name;
    std::cerr << '\n';
    std::exit(2);
  }
  chosenTarget = &*target;
  std::filesystem::create_directories(corpus);
  int count = 0;
  for (const std::string& seed : target->seeds()) {
    std::ofstream(corpus / tapeless::message("seed-", ++count), std::ios::binary) << seed;
  }
  return 0;
}

extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t maxSize);

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t maxSize, unsigned seed) {
  if (!chosenTarget->isProtobuf || seed % 4 == 0) return LLVMFuzzerMutate(data, size, maxSize);
  return tapeless::fuzz::withOneFieldChanged({data, size}, seed).copy(data, maxSize);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try {
    chosenTarget->consume({data, size});
  } catch (const tapeless::Error&) {
    return 0;  // A refusal is a right answer.
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
