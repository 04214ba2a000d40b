#include "training/data/data_pass.h"

#include <array>
#include <bit>
#include <cstring>

#include "serialization/raw_bytes.h"
#include "tapeless/core/random.h"

namespace tapeless {
namespace {

/// It runs on every batch, where a library's checksum would cost several times as much.
RandomStream absorb(RandomStream state, std::string_view bytes) {
  using Block = std::array<uint64_t, 4>;
  Block lanes = {1, 2, 3, 4};
  const auto mixIn = [&](const char* from, size_t size) {
    Block words{};
    std::memcpy(words.data(), from, size);
    for (size_t i = 0; i < lanes.size(); ++i) {
      lanes[i] = std::rotl((lanes[i] ^ words[i]) * 0x9E3779B97F4A7C15, 29);
    }
  };
  state = state.branch(bytes.size());
  for (; bytes.size() >= sizeof(Block); bytes.remove_prefix(sizeof(Block))) {
    mixIn(bytes.data(), sizeof(Block));
  }
  if (!bytes.empty()) mixIn(bytes.data(), bytes.size());
  for (const uint64_t lane : lanes) state = state.branch(lane);
  return state;
}

}  // namespace

int64_t digestOf(const Feeds& batch, int64_t before) {
  uint64_t sum = 0;  // The order of the feeds does not matter.
  for (const Feeds::Feed& feed : batch) {
    const NDArray array = feed.array.contiguous();
    RandomStream state = absorb(RandomStream(0), toString(array.dataType()));
    for (const int64_t size : array.shape().dims()) state = state.branch(size);
    if (array.dataType() == DataType::UTF8) {
      for (const std::string& text : array.data<const std::string>()) state = absorb(state, text);
    } else {
      state = absorb(state, rawBytesOf(array));
    }
    sum += state.key();
  }
  return static_cast<int64_t>(RandomStream(before).branch(sum).key() >> 1);
}

void DataPass::rewind() {
  data_.reset(epoch_);
  data_.skipped_ = {};
  restarts_ = ++data_.restarts_;
}

void DataPass::restart() {
  rewind();
  batches_ = 0;
  trail_ = {.batchCount = data_.batchCount().value_or(DataTrail::kUnknown)};
}

std::optional<Feeds> DataPass::next() {
  if (restarts_ != data_.restarts_) {
    rewind();
    if (batches_ > 0) data_.skip(batches_);
  }
  std::optional<Feeds> batch = data_.next();
  restarts_ = data_.restarts_;
  if (!batch) return batch;
  if (batches_++ == 0 && kind_ == Kind::WithTrail) {
    trail_.first = trail_.all = digestOf(*batch);
  } else if (trail_.all != DataTrail::kUnknown) {
    trail_.all = digestOf(*batch, trail_.all);
  }
  return batch;
}

bool DataPass::resume(int64_t batches, const DataTrail& trail) {
  if (!next()) return false;
  const DataSetIterator::Skipped& skipped = data_.skipped_ = {.digest = trail_.all};
  if (batches > 1) data_.skip(batches - 1);
  restarts_ = data_.restarts_;
  batches_ = batches;
  const bool wereRead = skipped.asked == batches - 1;
  const DataTrail own = trail_;
  trail_.all = wereRead ? skipped.digest : trail.all;
  if (trail.first != DataTrail::kUnknown && trail.first != own.first) return false;
  if (trail.all == DataTrail::kUnknown) {  // All that can be asked is that there are so many.
    return wereRead ? skipped.read == batches - 1
                    : own.batchCount == DataTrail::kUnknown || own.batchCount >= batches;
  }
  return wereRead ? skipped.digest == trail.all : own.batchCount == trail.batchCount;
}

}  // namespace tapeless
