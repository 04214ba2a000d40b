#include "tapeless/core/data_buffer.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <new>

#include <sys/mman.h>

#include "core/cast.h"
#include "core/equality.h"
#include "core/float_mode.h"
#include "core/visit_data_type.h"
#include "tapeless/core/errors.h"

namespace tapeless {
namespace {

constexpr std::align_val_t kAligned{DataBuffer::kAlignment};
/// More than a process can address, and small enough that no byte count overflows.
constexpr size_t kMaxBytes = size_t{1} << 48;
/// Smaller blocks leave holes that cost little.
constexpr size_t kPaddedBytes = size_t{1} << 14;
/// From this size on, calloc maps fresh pages, which cost nothing until they are touched.
constexpr size_t kLazyZeroBytes = size_t{1} << 18;

[[noreturn]] void throwNoRoom(DataType dtype, int64_t size) {
  throw MemoryError("there is not enough memory for ", size, " elements of ", dtype);
}

void requireValidSize(int64_t size) {
  if (size < 0) throw ShapeError("a buffer cannot have the negative size ", size);
}

size_t bytesToAllocate(DataType dtype, int64_t size) {
  requireValidSize(size);
  const size_t elementBytes = sizeOf(dtype);
  if (static_cast<size_t>(size) > kMaxBytes / elementBytes) throwNoRoom(dtype, size);
  return size * elementBytes;
}

/// The room to ask for, so that an aligned `bytes` fit in. It takes one of eight sizes between
/// powers of two, because blocks that each grow by a little fit none of the holes that earlier ones
/// left. The C library's own aligned blocks do not even fit a hole of their own size.
size_t paddedSize(size_t bytes) {
  const size_t step = std::bit_floor(bytes) / 8;
  return (bytes + step - 1) / step * step + DataBuffer::kAlignment;
}

/// Takes over a block of `paddedSize` from the C library.
DataBuffer adoptPadded(void* memory, DataType dtype, int64_t size) {
  if (memory == nullptr) throwNoRoom(dtype, size);
  const DataBuffer::Owner owner(memory, [](void* data) { std::free(data); });
  size_t slack = DataBuffer::kAlignment;
  return DataBuffer::wrapRaw(std::align(DataBuffer::kAlignment, 0, memory, slack), dtype, size,
                             owner);
}

/// Large arrays are otherwise filled at the pace of their page faults, several times slower.
void preferHugePages([[maybe_unused]] void* memory, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = size_t{1} << 21;
  if (bytes >= 2 * kHugePage && std::align(kHugePage, kHugePage, memory, bytes) != nullptr) {
    madvise(memory, bytes - bytes % kHugePage, MADV_HUGEPAGE);  // Only a hint, so it may fail.
  }
#endif
}

}  // namespace

DataBuffer DataBuffer::make(std::shared_ptr<void> data, const Info& info) {
  DataBuffer buffer;
  buffer.data_ = std::move(data);
  buffer.info_ = info;
  return buffer;
}

DataBuffer DataBuffer::uninitialized(DataType dtype, int64_t size) {
  const size_t bytes = bytesToAllocate(dtype, size);
  if (bytes >= kPaddedBytes && dtype != DataType::UTF8) {
    const DataBuffer buffer = adoptPadded(std::malloc(paddedSize(bytes)), dtype, size);
    preferHugePages(buffer.mutableRawData(), bytes);
    return buffer;
  }
  void* memory = operator new(bytes, kAligned, std::nothrow);
  if (memory == nullptr) throwNoRoom(dtype, size);
  const int64_t stringCount = dtype == DataType::UTF8 ? size : 0;
  std::uninitialized_default_construct_n(static_cast<std::string*>(memory), stringCount);
  const auto release = [stringCount](void* data) {
    std::destroy_n(static_cast<std::string*>(data), stringCount);
    operator delete(data, kAligned);
  };
  return make({memory, release}, {size, dtype});
}

DataBuffer DataBuffer::allocate(DataType dtype, int64_t size) {
  if (dtype == DataType::UTF8) return uninitialized(dtype, size);
  const size_t bytes = bytesToAllocate(dtype, size);
  if (bytes < kLazyZeroBytes) {
    DataBuffer buffer = uninitialized(dtype, size);
    std::memset(buffer.mutableRawData(), 0, bytes);
    return buffer;
  }
  return adoptPadded(std::calloc(paddedSize(bytes), 1), dtype, size);
}

DataBuffer DataBuffer::wrapRaw(void* data, DataType dtype, int64_t size, const Owner& owner) {
  requireValidSize(size);
  if (data == nullptr && size > 0) throw ValueError("cannot wrap a null pointer");
  const size_t alignment = visitDataType(dtype, []<class T>() { return alignof(T); });
  if (reinterpret_cast<uintptr_t>(data) % alignment != 0) {
    throw ValueError("the address of ", dtype, " data must be a multiple of ", alignment);
  }
  return make({owner, data}, {size, dtype});
}

DataBuffer DataBuffer::wrapRaw(const void* data, DataType dtype, int64_t size, const Owner& owner) {
  return wrapRaw(const_cast<void*>(data), dtype, size, owner).asReadOnly();
}

void DataBuffer::requireWritable() const {
  if (isReadOnly()) throw ReadOnlyError("cannot write to read-only data. Write to a copy of it");
}

DataBuffer DataBuffer::copyTo(const DataBuffer& target, int64_t count) const {
  void* targetData = target.mutableRawData();
  target.requireDataType(dataType());
  if (count < 0 || count > size() || count > target.size()) {
    throw ShapeError("cannot copy ", count, " elements from a buffer of ", size(), " to one of ",
                     target.size());
  }
  castElements(rawData(), dataType(), targetData, dataType(), count);
  return *this;
}

DataBuffer DataBuffer::slice(int64_t index, int64_t count) const {
  if (index < 0 || count < 0 || count > size() - index) {
    throw IndexError("a buffer of size ", size(), " has no ", count, " elements at index ", index);
  }
  void* first = static_cast<std::byte*>(data_.get()) + index * sizeOf(dataType());
  return make({data_, first}, {count, dataType(), isReadOnly()});
}

DataBuffer DataBuffer::offset(int64_t index) const {
  return slice(index, size() - std::clamp<int64_t>(index, 0, size()));
}

DataBuffer DataBuffer::asReadOnly() const { return make(data_, {size(), dataType(), true}); }

bool DataBuffer::operator==(const DataBuffer& other) const {
  const StandardFloatMode mode;
  if (dataType() != other.dataType() || size() != other.size()) return false;
  return visitDataType(dataType(), [&]<class T>() {
    const auto* mine = static_cast<const T*>(rawData());
    const auto* theirs = static_cast<const T*>(other.rawData());
    if constexpr (std::integral<T>) {
      return std::equal(mine, mine + size(), theirs);
    } else {
      return std::equal(mine, mine + size(), theirs, detail::SameValue());
    }
  });
}

void DataBuffer::requireDataType(DataType dtype) const {
  if (dtype != dataType()) {
    throw TypeError("the data is ", dataType(), ", not ", dtype, ". Does it need a castTo?");
  }
}

void* DataBuffer::addressOf(int64_t index) const {
  if (index < 0 || index >= size()) {
    throw IndexError("index ", index, " is out of range for a buffer of size ", size());
  }
  return static_cast<std::byte*>(data_.get()) + index * sizeOf(dataType());
}

void DataBuffer::load(int64_t index, void* value, DataType valueType) const {
  castElements(addressOf(index), dataType(), value, valueType, 1);
}

void DataBuffer::store(int64_t index, const void* value, DataType valueType) const {
  requireWritable();
  castElements(value, valueType, addressOf(index), dataType(), 1);
}

}  // namespace tapeless
