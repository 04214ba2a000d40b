#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <tapeless/tapeless.h>

namespace tapeless::cli {

/// What the command line says. Each command reads the fields that it has options for.
struct Request {
  std::filesystem::path model;
  std::filesystem::path inputs;
  std::filesystem::path output;
  std::vector<std::string> fetch;
  std::optional<WeightFormat> weights;
  int64_t blockSize = 0;
  std::vector<std::string> keep;
  int threads = 0;

  bool givesGradients = false;
  int64_t runs = 10;

  std::vector<std::string> columns;  ///< Each is INPUT=COLUMN.
  CsvOptions csv;
  std::string trainer = "default";
  int64_t epochs = 1;
  int64_t batch = 32;
};

/// Ends a command that a signal has stopped, once its work is safe.
struct Interrupted : std::exception {
  explicit Interrupted(int number) : signal(number) {}

  int signal;
};

void info(const Request& request);
void run(const Request& request);
void convert(const Request& request);
void draw(const Request& request);
void profile(const Request& request);
void train(const Request& request);
/// Prints the ops of ONNX that can be imported, as a Markdown table.
void listOps(const Request& request);

/// A model and the arrays that the request names, by placeholder.
struct LoadedModel {
  SameDiff sd;
  Feeds feeds;
};

/// Reads a .onnx file by its ending, and anything else as a .tlg file.
SameDiff loadModel(const Request& request, const NamedArrays& inputs = {});
LoadedModel loadWithInputs(const Request& request);
/// Those that the request names, or else the model's own.
std::vector<std::string> outputsOf(const SameDiff& sd, const Request& request);
/// Throws FileError, before any work is done, unless the output can be written and has one of
/// `endings`.
void requireOutputPath(const Request& request, const std::vector<std::string>& endings);
/// `text` without the control characters that a terminal would act on.
std::string printable(std::string text);

}  // namespace tapeless::cli
