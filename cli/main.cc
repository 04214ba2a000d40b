// The `tapeless` command.

#include <iostream>

#include <CLI/CLI.hpp>

#include "commands.h"

namespace tapeless::cli {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "tapeless " TAPELESS_VERSION);
    app_.require_subcommand(1);

    add("info", "List a model's inputs, outputs, ops and parameters, or a file's arrays", info)
        ->add_option("FILE", request_.model,
                     "A .tlg, .onnx, .npy, .npz or .safetensors file, or an index of shards")
        ->required();

    CLI::App* command = onModel("run", "Compute a model's outputs", run);
    addRunOptions(command);
    command->add_option("-o,--output", request_.output,
                        "A .npz or .safetensors file; by default they are printed");

    command->add_flag("--gradients", request_.givesGradients,
                      "Give the gradient of the outputs' sum for each weight instead");

    command = onModel("convert", "Write a model as .tlg or .onnx, or its weights", convert);
    command->add_option("OUT", request_.output, "A .tlg, .onnx, .safetensors or .npz file")
        ->required();
    addFetch(command);
    addNarrowingOptions(command);

    command = onModel("draw", "Draw a model's graph for Graphviz", draw);
    command->add_option("-o,--output", request_.output, "A .dot file; by default it is printed");
    addFetch(command);

    command = onModel("profile", "Time each kernel of a run", profile);
    addRunOptions(command);
    command->add_option("--runs", request_.runs, "How many runs to time")->capture_default_str();
    command->add_option("--trace", request_.output, "A .json file for Perfetto");

    addTrainOptions(onModel("train", "Go on with a saved graph's training", train));
    add("ops", "List the ops of ONNX that can be imported", listOps);
  }

  /// Gives the exit status.
  int execute(int argc, char** argv) {
    constexpr int kUsageError = 2;
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : kUsageError;
    }
    if (!std::cout.flush()) throw FileError("cannot write to standard output");
    return 0;
  }

 private:
  using Command = void (*)(const Request&);

  CLI::App* add(const std::string& name, const std::string& purpose, Command command) {
    return app_.add_subcommand(name, purpose)->callback([this, command] { command(request_); });
  }

  CLI::App* onModel(const std::string& name, const std::string& purpose, Command command) {
    CLI::App* added = add(name, purpose, command);
    added->add_option("MODEL", request_.model, "A .tlg or .onnx file")->required();
    return added;
  }

  void addFetch(CLI::App* command) {
    command
        ->add_option("-f,--fetch", request_.fetch,
                     "A value to take in place of the model's outputs; repeatable")
        ->allow_extra_args(false);
  }

  void addThreads(CLI::App* command) {
    command->add_option("--threads", request_.threads, "The most threads to use; by default all")
        ->check(CLI::NonNegativeNumber);
  }

  void addNarrowingOptions(CLI::App* command) {
    static const std::map<std::string, WeightFormat> kFormats = {
        {"float16", WeightFormat::HALF},
        {"bfloat16", WeightFormat::BFLOAT16},
        {"int8", WeightFormat::INT8},
        {"int4", WeightFormat::INT4}};
    CLI::Option* weights =
        command
            ->add_option_function<std::string>(
                "--weights",
                [this](const std::string& name) { request_.weights = kFormats.at(name); },
                "Store the matrices of products and embeddings narrow")
            ->check(CLI::IsMember(kFormats));
    command->add_option("--block", request_.blockSize, "How many integer weights share a scale")
        ->needs(weights);
    command->add_option("--keep", request_.keep, "A weight to leave as it is; repeatable")
        ->allow_extra_args(false)
        ->needs(weights);
  }

  void addRunOptions(CLI::App* command) {
    command->add_option("-i,--inputs", request_.inputs,
                        "A .npz or .safetensors file, with an array for each input");
    addFetch(command);
    addThreads(command);
  }

  void addTrainOptions(CLI::App* command) {
    command->add_option("-d,--data", request_.inputs, "A .npz, .safetensors or CSV file")
        ->required();
    command->add_option("-o,--output", request_.output, "The .tlg file to write")->required();
    command->add_option("--epochs", request_.epochs, "Passes over the data")->capture_default_str();
    command->add_option("--batch", request_.batch, "Rows in a step")->capture_default_str();
    command->add_option("--trainer", request_.trainer, "Which of its trainers")
        ->capture_default_str();
    addThreads(command);
    command->option_defaults()->group("CSV");
    command->add_option("--column", request_.columns, "INPUT=COLUMN gives an input one more column")
        ->allow_extra_args(false);
    CsvOptions& csv = request_.csv;
    command->add_option("--separator", csv.separator,
                        "By default it is found, as are the next three");
    command->add_option("--decimal", csv.decimal, "The decimal point or comma");
    command->add_option("--header", csv.header, "Whether there is one: true or false");
    command->add_option("--skip-lines", csv.skipLines, "Lines above the table");
    command->add_option("--missing", csv.missing,
                        "The number for an empty cell, which is else an error");
    command->add_option("--encoding", csv.encoding,
                        "Such as windows-1252; by default UTF-8 or UTF-16");
  }

  CLI::App app_{"Runs, converts, draws, profiles and trains .tlg and ONNX models.", "tapeless"};
  Request request_;
};

}  // namespace
}  // namespace tapeless::cli

int main(int argc, char** argv) {
  try {
    return tapeless::cli::CommandLine().execute(argc, argv);
  } catch (const tapeless::cli::Interrupted& interrupted) {
    return 128 + interrupted.signal;
  } catch (const std::exception& error) {
    std::cerr << "tapeless: " << tapeless::cli::printable(error.what()) << '\n';
    return 1;
  }
}
