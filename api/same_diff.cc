// The calls of SameDiff that run it and compute gradients.

#include "tapeless/api/same_diff.h"

#include "kernels/matmul/product.h"
#include "tapeless/ops/primitive.h"
#include "training/session.h"

namespace tapeless {
namespace {

void requireThreadLimit(int threads) {
  if (threads < 0) throw ValueError("the number of threads cannot be ", threads);
}

}  // namespace

SameDiff::SameDiff(Seed seed) : SameDiff(GraphFile{Graph::make()}, false) { setSeed(seed.value); }

void SameDiff::setSeed(uint64_t seed) const { graph().random->restart(seed); }

Values SameDiff::output(const Feeds& feeds, const Names& names, const RunOptions& options) const {
  const ValueIds ids = names.resolve(graph());
  return Session::of(graph()).run(graph(), feeds, ids, {}, Mode::Inference, options).outputs;
}

Values SameDiff::output(const Feeds& feeds, const Names& names, Mode mode) const {
  return output(feeds, names, RunOptions{mode});
}

NDArray SameDiff::outputSingle(const Feeds& feeds, const VarRef& name) const {
  return getVariable(name).eval(feeds);
}

Profile SameDiff::profile(const Feeds& feeds, const Names& names, int64_t runs, Mode mode) const {
  if (runs < 1) throw ValueError("profile: the number of runs cannot be ", runs);
  output(feeds, names, mode);
  Profile times;
  for (int64_t run = 0; run < runs; ++run) output(feeds, names, {.mode = mode, .profile = &times});
  return times;
}

std::string SameDiff::schedule(const Feeds& feeds, const Names& names, Mode mode) const {
  const Session& session = Session::of(graph());
  if (!session.execution->optimize) {
    throw ValueError("after setOptimize(false) there is no schedule");
  }
  std::string text;
  session.run(graph(), feeds, names.resolve(graph()), {}, mode, {}, &text);
  return text;
}

Function SameDiff::compile(const Names& inputs, const Names& outputs,
                           CompileOptions options) const {
  try {
    requireThreadLimit(options.threads);
    if (options.threads == 0) options.threads = Session::of(graph()).execution->threads;
    return {graph(), inputs.resolve(graph()), outputs.resolve(graph()), options};
  } catch (Error& error) {
    error.addContext("compile");
    throw;
  }
}

void SameDiff::setThreads(int threads) const {
  requireThreadLimit(threads);
  Session::of(graph()).execution->threads = threads;
}

Precision SameDiff::setPrecision(Precision precision) const {
  const bool rounds = precision == Precision::BFLOAT16 && kernels::hasBFloat16Products();
  Session::of(graph()).execution->bfloat16 = rounds;
  return rounds ? Precision::BFLOAT16 : Precision::FLOAT;
}

void SameDiff::setOptimize(bool optimize) const {
  Session::of(graph()).execution->optimize = optimize;
}

void SameDiff::setLossVariables(const Names& losses) const {
  const ValueIds ids = losses.resolve(graph());
  for (const ValueId id : ids) requireType(graph().value(id), kFloating);
  graph().losses.clear();
  for (const SDVariable& loss : variablesOf(graph(), ids)) loss.markAsLoss();
}

Values SameDiff::calculateGradients(const Feeds& feeds, const Names& names,
                                    const RunOptions& options) const {
  return calculateGradientsAndOutputs(feeds, {}, names, options).gradients;
}

Values SameDiff::calculateGradients(const Feeds& feeds, const Names& names, Mode mode) const {
  return calculateGradients(feeds, names, RunOptions{mode});
}

GradientsAndOutputs SameDiff::calculateGradientsAndOutputs(const Feeds& feeds, const Names& outputs,
                                                           const Names& names,
                                                           const RunOptions& options) const {
  return Session::of(graph()).run(graph(), feeds, outputs.resolve(graph()), names.resolve(graph()),
                                  Mode::Training, options);
}

}  // namespace tapeless
