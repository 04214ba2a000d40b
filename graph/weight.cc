#include "graph/weight.h"

#include <algorithm>

#include "tapeless/graph/graph.h"

namespace tapeless {

namespace {

/// A smaller form counts as this, which bounds the number of forms too.
constexpr size_t kLeastFormBytes = 4096;

}  // namespace

// There is room for a float32 copy of an int8 weight in two layouts.
Weight::Weight(const NDArray& data) : Weight(data, 8 * data.byteSize() + 64 * kLeastFormBytes) {}

Weight::Weight(NDArray data, size_t room)
    : id_(uniqueId()),
      type_{data.dataType(), data.shape()},
      byteSize_(data.byteSize()),
      room_(room),
      data_(std::move(data)) {}

const NDArray& Weight::restoredData() {
  if (!standIn_) return data_;
  const NDArray restored = NDArray::uninitialized(type_.shape, type_.dtype);
  void* const input = standIn_->bytes.mutableRawData();
  void* const output = restored.mutableRawData();
  standIn_->undo({&input, &output});
  standIn_.reset();
  return data_ = restored;
}

NDArray Weight::data() {
  const std::scoped_lock lock(mutex_);
  return restoredData();
}

NDArray Weight::dataToKeep() {
  const std::scoped_lock lock(mutex_);
  isDataRead_ = true;
  return restoredData();
}

std::shared_ptr<const Weight::Form> Weight::find(const Digest& digest) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(forms_, digest, &Form::digest);
  if (found == forms_.end()) return nullptr;
  forms_.splice(forms_.begin(), forms_, found);
  return forms_.front();
}

std::shared_ptr<const Weight::Form> Weight::add(Form form) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(forms_, form.digest, &Form::digest);
  if (found != forms_.end()) return *found;
  forms_.push_front(std::make_shared<const Form>(std::move(form)));
  size_t taken = 0;
  std::erase_if(forms_, [&](const std::shared_ptr<const Form>& other) {
    if (std::ranges::any_of(other->others, &std::weak_ptr<const Weight>::expired)) return true;
    const bool isNewest = taken == 0;
    taken += std::max(other->bytes.byteSize(), kLeastFormBytes);
    return taken > room_ && !isNewest;
  });
  return forms_.front();
}

void Weight::abandon() {
  {
    const std::scoped_lock lock(mutex_);
    isAbandoned_ = true;
    std::erase_if(forms_, [](const auto& form) { return form.use_count() == 1; });
  }
  dropUnreadData();
}

void Weight::dropUnreadData() {
  const std::scoped_lock lock(mutex_);
  if (!isAbandoned_ || isDataRead_ || standIn_) return;
  const auto undoable = std::ranges::find_if(forms_, [](const auto& form) { return !!form->undo; });
  if (undoable == forms_.end()) return;
  standIn_ = *undoable;
  data_ = NDArray();
}

}  // namespace tapeless
