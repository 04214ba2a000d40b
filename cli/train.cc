// The command that goes on with a saved graph's training.

#include <algorithm>
#include <csignal>
#include <iostream>
#include <map>

#include "commands.h"

namespace tapeless::cli {
namespace {

using ColumnLists = std::map<std::string, std::vector<std::string>>;

/// A placeholder takes the columns that the request gives it, or else the one of its own name.
/// If only one is left then, it takes all other columns.
ColumnLists columnsByPlaceholder(const SameDiff& sd, const CsvTable& table,
                                 const Request& request) {
  ColumnLists lists;
  for (const std::string& pair : request.columns) {
    const size_t sign = pair.find('=');
    if (sign == std::string::npos) {
      throw ValueError("--column takes INPUT=COLUMN, not '", pair, "'");
    }
    lists[pair.substr(0, sign)].push_back(pair.substr(sign + 1));
  }
  std::vector<std::string> open;
  for (const std::string& input : sd.inputs()) {
    if (lists.contains(input)) continue;
    (std::ranges::count(table.columns(), input) > 0 ? lists[input] : open).push_back(input);
  }
  if (open.size() > 1 && request.columns.empty()) {
    throw ValueError("no column is named '", open[0], "' or '", open[1],
                     "'. Say which they take, with --column INPUT=COLUMN");
  }
  std::vector<std::string> taken;
  for (const auto& [input, names] : lists) taken.insert(taken.end(), names.begin(), names.end());
  const std::vector<std::string> rest = table.columnsExcept(taken);
  if (open.size() == 1 && !rest.empty()) lists[open[0]] = rest;
  return lists;
}

Feeds feedsFromCsv(const SameDiff& sd, const Request& request) {
  const CsvTable table = readCsv(request.inputs, request.csv);
  Feeds feeds;
  for (const auto& [name, columns] : columnsByPlaceholder(sd, table, request)) {
    const SDVariable input = sd.getVariable(name);
    const NDArray cells = table.matrix(columns, input.dataType());
    const bool isSized =
        input.getShape().rank() > 0 && !input.getShape().tail().hasUnknownDimension();
    const Shape row = isSized ? input.getShape().tail() : Shape{columns.size()};
    if (row.size() != std::ssize(columns)) {
      throw ShapeError("the input ", input, " needs ", row.size(), " columns, not ",
                       columns.size());
    }
    feeds.set(name, cells.withShape(row.prepend(table.rowCount())));
  }
  return feeds;
}

Feeds trainingData(const SameDiff& sd, const Request& request) {
  if (request.inputs.extension() != ".npz" && request.inputs.extension() != ".safetensors") {
    return feedsFromCsv(sd, request);
  }
  Feeds feeds;
  for (const auto& [name, array] : loadArrays(request.inputs)) feeds.set(name, array);
  return feeds;
}

// NOLINTBEGIN(*-non-const-global-variables): a signal handler has nothing else.
const StopToken* trainingStop = nullptr;
volatile std::sig_atomic_t stoppingSignal = 0;
// NOLINTEND(*-non-const-global-variables)

/// From now on, a signal to end the process cancels the token instead.
StopToken stopOnSignals() {
  static const StopToken* const kStop = new StopToken();  // A signal may come during the exit.
  trainingStop = kStop;
  struct sigaction action{};
  action.sa_flags = SA_RESTART;
  action.sa_handler = [](int signal) {
    stoppingSignal = signal;
    trainingStop->cancel();
  };
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
  struct sigaction hangUp{};
  ::sigaction(SIGHUP, nullptr, &hangUp);
  if (hangUp.sa_handler != SIG_IGN) ::sigaction(SIGHUP, &action, nullptr);  // As under nohup.
  // Ctrl-C also ends a program that the progress is piped to.
  action.sa_handler = SIG_IGN;
  ::sigaction(SIGPIPE, &action, nullptr);
  return *kStop;
}

}  // namespace

void train(const Request& request) {
  requireOutputPath(request, {".tlg"});
  const SameDiff sd = loadModel(request);
  const Trainer trainer = sd.trainer(request.trainer);
  ArrayDataSet data(trainingData(sd, request), {.batch = request.batch});
  const int64_t stepsBefore = trainer.stepCount();
  History history;
  try {
    history = fit(trainer, data, request.epochs, {.stop = stopOnSignals()});
  } catch (const CancelledError&) {
    sd.save(request.output);
    std::cerr << printable(message("tapeless: stopped after ", trainer.epochCount(), " epochs and ",
                                   trainer.stepCount(), " steps, and saved to '",
                                   request.output.string(), "'\n"));
    throw Interrupted(stoppingSignal);
  } catch (Error& error) {
    if (trainer.stepCount() == stepsBefore) throw;
    // Not to the output, where a run that has diverged would replace a good model.
    const auto path = std::filesystem::path(request.output).replace_extension(".partial.tlg");
    sd.save(path);
    error.addContext(message("the steps so far are saved to '", path.string(), "'"));
    throw;
  }
  sd.save(request.output);
  std::cout << "epochs " << trainer.epochCount() << ", steps " << trainer.stepCount();
  if (!history.epochLosses.empty()) std::cout << ", loss " << history.epochLosses.back();
  std::cout << '\n';
}

}  // namespace tapeless::cli
