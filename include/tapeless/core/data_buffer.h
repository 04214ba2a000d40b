#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "tapeless/core/data_type.h"
#include "tapeless/core/text.h"

namespace [[gnu::visibility("default")]] tapeless {

/// A value that can be put in an array: an element, or text such as a string literal.
template <class T>
concept Storable = Element<T> || Text<T>;

/// The element type that holds a `T`.
template <Storable T>
using Stored = std::conditional_t<Text<T>, std::string, T>;

namespace detail {

/// `value` itself if it is an element, and else a string made of it.
template <Storable T>
decltype(auto) asStored(const T& value) {
  return static_cast<std::conditional_t<Element<T>, const T&, std::string>>(value);
}

}  // namespace detail

/// A span, a `std::vector`, a `std::array`, a C array or the like, of storable values.
template <class R>
concept FlatRange = !Text<R> && requires(const R& range) {
  std::size(range);
  requires Storable<std::iter_value_t<decltype(std::begin(range))>>;
};

/// Anything that a `std::span` of elements can point into without dangling.
template <class R>
concept ElementSpan = requires(R&& range) {
  requires Element<typename decltype(std::span(std::forward<R>(range)))::value_type>;
};

/// A flat, typed, fixed-size run of elements. It is a handle: copies share the elements, and a
/// const handle can still write to them.
class DataBuffer {
 public:
  /// Keeps borrowed memory alive for as long as any handle to it.
  using Owner = std::shared_ptr<const void>;

  /// The address of memory that a buffer allocates is a multiple of this.
  static constexpr size_t kAlignment = 64;

  /// No elements, of type FLOAT. So is a buffer that was moved from.
  DataBuffer() = default;
  DataBuffer(const DataBuffer&) = default;
  DataBuffer(DataBuffer&& other) noexcept
      : data_(std::move(other.data_)), info_(std::exchange(other.info_, {})) {}
  DataBuffer& operator=(DataBuffer other) & noexcept {
    data_.swap(other.data_);
    info_ = other.info_;
    return *this;
  }
  ~DataBuffer() = default;

  /// Zeros, false or empty strings. Throws MemoryError if there is no room.
  static DataBuffer allocate(DataType dtype, int64_t size);
  /// Like `allocate`, but numbers are left unset.
  static DataBuffer uninitialized(DataType dtype, int64_t size);

  template <FlatRange R>
  static DataBuffer copyOf(const R& values, bool readOnly = false) {
    using T = Stored<std::iter_value_t<decltype(std::begin(values))>>;
    DataBuffer copy = uninitialized(dataTypeOf<T>, std::ssize(values));
    for (T* next = static_cast<T*>(copy.mutableRawData()); const auto& value : values) {
      *next++ = value;
    }
    return readOnly ? copy.asReadOnly() : copy;
  }

  /// Shares the caller's memory, which must outlive the buffer unless `owner` keeps it alive.
  /// Const elements give a read-only buffer.
  template <ElementSpan R>
  static DataBuffer wrap(R&& values, const Owner& owner = {}) {
    const std::span span(std::forward<R>(values));
    using T = typename decltype(span)::value_type;
    return wrapRaw(span.data(), dataTypeOf<T>, std::ssize(span), owner);
  }
  /// `wrap` for a dtype known only at run time. Throws ValueError for a null or misaligned address.
  static DataBuffer wrapRaw(void* data, DataType dtype, int64_t size, const Owner& owner = {});
  static DataBuffer wrapRaw(const void* data, DataType dtype, int64_t size,
                            const Owner& owner = {});

  /// Takes the vector over without a copy, except for `std::vector<bool>`, which holds bits.
  template <Element T>
  static DataBuffer adopt(std::vector<T>&& values) {
    if constexpr (std::same_as<T, bool>) {
      return copyOf(values);
    } else {
      const auto owner = std::make_shared<std::vector<T>>(std::move(values));
      return wrap(*owner, owner);
    }
  }

  int64_t size() const { return info_.size; }
  DataType dataType() const { return info_.dtype; }
  bool isReadOnly() const { return info_.readOnly; }
  const void* rawData() const { return data_.get(); }
  /// Throws ReadOnlyError if `isReadOnly()`, as every writer does.
  void requireWritable() const;
  void* mutableRawData() const {
    requireWritable();
    return data_.get();
  }

  /// The elements. Throws TypeError unless `T` is their type. A non-const `T` needs write access.
  template <class T>
    requires Element<std::remove_const_t<T>>
  std::span<T> data() const {
    requireDataType(dataTypeOf<T>);
    return {static_cast<T*>(std::is_const_v<T> ? data_.get() : mutableRawData()),
            static_cast<size_t>(size())};
  }

  /// One element, converted as by `castTo`. Throws IndexError unless 0 <= `index` < `size()`.
  template <Element T>
  T get(int64_t index) const {
    T value{};
    load(index, &value, dataTypeOf<T>);
    return value;
  }
  template <Storable T>
  DataBuffer set(const T& value, int64_t index) const {
    const Stored<T>& element = detail::asStored(value);
    store(index, &element, dataTypeOf<Stored<T>>);
    return *this;
  }

  /// Fills `target` from the start of the buffer, as `copyTo` would.
  template <ElementSpan R>
  DataBuffer read(R&& target) const {
    const DataBuffer outside = wrap(std::forward<R>(target));
    return copyTo(outside, outside.size());
  }
  /// Copies `source` to the start of the buffer, as `copyTo` would.
  template <class R>
    requires ElementSpan<const R&>
  DataBuffer write(const R& source) const {
    const DataBuffer outside = wrap(source);
    outside.copyTo(*this, outside.size());
    return *this;
  }
  /// Copies the first `count` elements. The two may overlap. Throws TypeError if their dtypes
  /// differ, and ShapeError if either is too small.
  DataBuffer copyTo(const DataBuffer& target, int64_t count) const;

  /// A view of [`index`, `index` + `count`). Throws IndexError unless that lies in the buffer.
  DataBuffer slice(int64_t index, int64_t count) const;
  /// A view of the elements from `index` on.
  DataBuffer offset(int64_t index) const;
  /// A view of the first `count` elements.
  DataBuffer narrow(int64_t count) const { return slice(0, count); }
  /// A view that refuses writes, as do all views and arrays made from it.
  DataBuffer asReadOnly() const;

  /// The same dtype, size and elements. NaN equals NaN, and -0 equals 0.
  bool operator==(const DataBuffer& other) const;

 private:
  struct Info {
    int64_t size = 0;
    DataType dtype = DataType::FLOAT;
    bool readOnly = false;
  };

  static DataBuffer make(std::shared_ptr<void> data, const Info& info);
  void requireDataType(DataType dtype) const;
  void* addressOf(int64_t index) const;
  void load(int64_t index, void* value, DataType valueType) const;
  void store(int64_t index, const void* value, DataType valueType) const;

  std::shared_ptr<void> data_;
  Info info_;
};

}  // namespace tapeless
