#include "graph/scheduler/prepared_weights.h"

#include <algorithm>

#include <absl/hash/hash.h>

#include "graph/interpreter/kernel_data.h"
#include "tapeless/graph/step_timer.h"

namespace tapeless {
namespace {

/// A weight, or the result of a preparation.
struct Ingredient {
  Weight::Digest digest{};
  /// The largest weight behind it, which stores it, and a few of the others.
  SharedWeights origins;
  std::shared_ptr<const Weight::Form> form;
  NDArray bytes;
  size_t waitingReaders = 0;
  bool isWanted = false;
};

Ingredient describe(const Kernel::Preparation& work, const std::vector<Ingredient>& known,
                    const std::shared_ptr<Weight>& constants) {
  // The others serve only to drop the form early, so a long list is not worth its cost.
  constexpr size_t kMostOrigins = 8;
  Ingredient result;
  result.digest = {absl::HashOf(0, work.name), absl::HashOf(work.name, 1)};
  for (const size_t source : work.sources) {
    const Weight::Digest& next = known[source].digest;
    result.digest = {absl::HashOf(result.digest[0], next), absl::HashOf(next, result.digest[1])};
    for (const std::shared_ptr<Weight>& origin : known[source].origins) {
      if (origin == constants || std::ranges::count(result.origins, origin) > 0) continue;
      result.origins.push_back(origin);
      if (origin->byteSize() > result.origins[0]->byteSize()) {
        std::swap(result.origins[0], result.origins.back());
      }
      if (result.origins.size() > kMostOrigins) result.origins.pop_back();
    }
  }
  if (result.origins.empty()) result.origins = {constants};
  return result;
}

/// The input that result `index` was made from, if that can be written back from it.
std::optional<size_t> undoableSourceOf(const Plan& plan, size_t index) {
  const size_t inputs = plan.readsInput.size();
  while (index >= inputs) {
    const Kernel::Preparation& work = plan.preparations[index - inputs].work;
    if (!work.undo) return std::nullopt;
    index = work.sources[0];
  }
  return index;
}

/// What does that, through all the preparations on the way.
std::function<void(const KernelArgs&)> recoveryOf(const Plan& plan, size_t index) {
  const size_t inputs = plan.readsInput.size();
  const Kernel::Preparation& work = plan.preparations[index - inputs].work;
  if (work.sources[0] < inputs) return work.undo;
  return [last = work.undo, earlier = recoveryOf(plan, work.sources[0]),
          bytes = plan.preparations[work.sources[0] - inputs].work.bytes](const KernelArgs& args) {
    const NDArray between = allocateBytes(bytes);
    void* const middle = bytesOf(between);
    last({args.inputs, &middle});
    earlier({&middle, args.outputs});
  };
}

}  // namespace

PreparedWeights prepareWeights(const Plan& plan, const SharedWeights& weights,
                               const std::shared_ptr<Weight>& constants, const StopToken* stop,
                               StepTimer* timer, const CallMap& calls) {
  const size_t inputs = weights.size();
  PreparedWeights prepared{std::vector<void*>(inputs + plan.preparations.size())};
  std::vector<Ingredient> all(inputs);
  for (size_t i = 0; i < inputs; ++i) {
    if (!weights[i]) continue;
    all[i].digest = {weights[i]->id(), 0};
    all[i].origins = {weights[i]};
    if (plan.readsInput[i]) {
      prepared.pointers[i] = bytesOf(prepared.data.emplace_back(weights[i]->dataToKeep()));
    }
  }
  for (const Plan::Preparation& preparation : plan.preparations) {
    all.push_back(describe(preparation.work, all, constants));
  }

  for (size_t i = all.size(); i-- > inputs;) {
    const Kernel::Preparation& work = plan.preparations[i - inputs].work;
    Ingredient& result = all[i];
    result.isWanted = !work.isIntermediate || result.waitingReaders > 0;
    if (result.isWanted) result.form = result.origins[0]->find(result.digest);
    if (!result.isWanted || result.form) continue;
    for (const size_t source : work.sources) ++all[source].waitingReaders;
  }

  for (size_t i = inputs; i < all.size(); ++i) {
    const auto& [work, call, label] = plan.preparations[i - inputs];
    Ingredient& result = all[i];
    if (result.isWanted && !result.form) {
      std::vector<void*> sources;
      for (const size_t source : work.sources) {
        if (source < inputs) all[source].bytes = weights[source]->data();
        sources.push_back(bytesOf(all[source].bytes));
      }
      if (stop != nullptr) stop->check();
      const Call* origin = calls ? calls(call.get()) : call.get();
      try {
        timed(timer, label, origin,
              [&, &what = work] { result.bytes = runPreparation(what, sources, stop); });
      } catch (Error& error) {
        if (origin != nullptr) origin->explain(error);
        throw;
      }
      const std::optional<size_t> undone = undoableSourceOf(plan, i);
      if (!work.isIntermediate) {
        Weight::Form form{result.digest, result.bytes};
        form.others.assign(result.origins.begin() + 1, result.origins.end());
        if (undone) form.undo = recoveryOf(plan, i);
        result.form = result.origins[0]->add(std::move(form));
      }
      for (const size_t source : work.sources) {
        if (--all[source].waitingReaders == 0) all[source].bytes = NDArray();
      }
      if (undone && all[*undone].waitingReaders == 0) weights[*undone]->dropUnreadData();
    }
    if (!result.form) continue;
    result.bytes = result.form->bytes;
    if (work.isIntermediate) continue;
    prepared.pointers[i] = bytesOf(result.bytes);
    prepared.forms.push_back(result.form);
  }
  for (const std::shared_ptr<Weight>& weight : weights) {
    if (weight) weight->dropUnreadData();  // It may have been made again just for this.
  }
  return prepared;
}

}  // namespace tapeless
