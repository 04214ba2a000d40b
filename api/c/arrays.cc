#include "api/c/arrays.h"

#include <algorithm>

namespace tapeless::c {
namespace {

static_assert(TAPELESS_BOOL == static_cast<int>(DataType::BOOL) &&
                  TAPELESS_UTF8 == static_cast<int>(DataType::UTF8),
              "the numbers of c.h are those of DataType, and cannot change");

/// `make(shape, dtype)`, once those are checked.
template <class Make>
NDArray madeFor(const tapeless_array& array, std::string_view name, const Make& make) try {
  constexpr int kMostAxes = 64;  // A rank that was never set must not make us read far.
  if (array.dtype == TAPELESS_UTF8) throw TypeError("text cannot pass through the C interface");
  if (array.dtype < 0 || array.dtype > TAPELESS_UTF8) {
    throw TypeError("there is no dtype ", array.dtype);
  }
  if (array.rank < 0 || array.rank > kMostAxes) throw RankError("the rank cannot be ", array.rank);
  const std::span sizes(array.rank == 0 ? nullptr : notNull(array.shape, "the shape"), array.rank);
  for (const int64_t size : sizes) {
    if (size < 0) throw ShapeError("all sizes must be given, but one is ", size);
  }
  return make(Shape(std::vector(sizes.begin(), sizes.end())), static_cast<DataType>(array.dtype));
} catch (Error& error) {
  error.addContext(message("the array for '", name, "'"));
  throw;
}

}  // namespace

std::span<const tapeless_array> listOf(const tapeless_array* first, size_t count,
                                       std::string_view what) {
  return {count == 0 ? nullptr : notNull(first, what), count};
}

std::string nameOf(const tapeless_array& array) {
  return notNull(array.name, "the name of an array");
}

NDArray viewOf(const tapeless_array& array, std::string_view name) {
  return madeFor(array, name, [&](const Shape& shape, DataType dtype) {
    return NDArray::wrap(shape, DataBuffer::wrapRaw(array.data, dtype, shape.size()));
  });
}

NDArray zerosLike(const tapeless_array& array) {
  return madeFor(array, nameOf(array),
                 [](const Shape& shape, DataType dtype) { return NDArray::zeros(shape, dtype); });
}

bool hasLayoutOf(const tapeless_array& array, const NDArray& other) {
  const Shape& shape = other.shape();
  if (array.dtype != static_cast<int>(other.dataType()) || array.rank != shape.rank() ||
      (array.shape == nullptr && array.rank > 0) || (array.data == nullptr && other.size() > 0)) {
    return false;
  }
  return std::ranges::equal(std::span(array.shape, array.rank), shape.dims());
}

OwnedList::OwnedList(std::vector<Entry> entries) : entries_(std::move(entries)) {
  for (const auto& [name, dtype, shape, data] : entries_) {
    sizes_.push_back(shape.isUnknown() ? std::vector<int64_t>() : shape.dims());
    arrays_.push_back({.name = name.c_str(),
                       .dtype = static_cast<int32_t>(dtype),
                       .rank = shape.isUnknown() ? -1 : static_cast<int32_t>(shape.rank()),
                       .shape = sizes_.back().data(),
                       .data = data ? data->mutableRawData() : nullptr});
  }
}

void OwnedList::lend(const tapeless_array** list, size_t* count) const {
  notNull(list, "the place for the list");
  *notNull(count, "the place for the count") = arrays_.size();
  *list = arrays_.data();
}

}  // namespace tapeless::c
