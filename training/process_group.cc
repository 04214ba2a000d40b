#include "tapeless/training/process_group.h"

namespace tapeless {

bool Distribution::any(bool holds) const {
  if (!group) return holds;
  const NDArray votes = NDArray::scalarOf(holds ? 1.0 : 0.0);
  group->sum(votes);
  return votes.item() > 0;
}

void Distribution::requireSame(const std::string& text, const std::string& problem) const {
  if (any(textOf(0, text) != text)) throw ValueError(problem);
}

std::vector<NDArray> Distribution::arraysOf(int root, const std::vector<NDArray>& own) const {
  if (!group) return own;
  const bool sends = rank() == root;
  std::vector<int64_t> types;  // For each array its dtype, its rank and its sizes.
  for (const NDArray& array : own) {
    types.insert(types.end(), {static_cast<int64_t>(array.dataType()), array.rank()});
    types.insert(types.end(), array.shape().dims().begin(), array.shape().dims().end());
  }
  const NDArray length = NDArray::scalarOf(std::ssize(types));
  group->broadcast(length, root);
  types.resize(length.item<size_t>());
  const NDArray sent = NDArray::vectorOf(types);
  group->broadcast(sent, root);
  types = sent.toVector<int64_t>();

  std::vector<NDArray> arrays;
  for (auto type = types.begin(); type != types.end(); type += 2 + type[1]) {
    const Shape shape(std::vector<int64_t>(type + 2, type + 2 + type[1]));
    arrays.push_back(sends ? own[arrays.size()].dup()
                           : NDArray::uninitialized(shape, static_cast<DataType>(type[0])));
    group->broadcast(arrays.back(), root);
  }
  return arrays;
}

std::string Distribution::textOf(int root, const std::string& own) const {
  const NDArray letters = NDArray::vectorOf(std::vector<uint8_t>(own.begin(), own.end()));
  const std::vector<uint8_t> received = arraysOf(root, {letters})[0].toVector<uint8_t>();
  return {received.begin(), received.end()};
}

void Distribution::abortOnError() const {
  if (size() == 1) return;
  try {
    throw;
  } catch (const NonFiniteError&) {
    return;  // The ranks find that together.
  } catch (const std::exception& error) {
    group->abort(error.what());
  } catch (...) {
    group->abort("an unknown exception");
  }
}

}  // namespace tapeless
