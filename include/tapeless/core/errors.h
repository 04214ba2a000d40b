#pragma once

#include <exception>
#include <string>
#include <utility>

#include "tapeless/core/text.h"

namespace [[gnu::visibility("default")]] tapeless {

/// The base of everything that tapeless throws. A call that throws changes nothing.
class Error : public std::exception {
 public:
  /// Takes the pieces of the message: `ShapeError("axis ", axis, " is not in ", shape)`.
  template <Text First, class... Rest>
  explicit Error(const First& first, const Rest&... rest) : message_(message(first, rest...)) {}

  const char* what() const noexcept override { return message_.c_str(); }

  /// Says where the error arose, as "context: message". Used while it passes up the stack.
  void addContext(const std::string& context) { message_ = context + ": " + message_; }

  /// Ends the message with a place in the user's code, unless it has one already.
  void addPlace(const std::string& place) {
    if (!hasPlace_) message_ += " (" + place + ")";
    hasPlace_ = true;
  }

 private:
  std::string message_;
  bool hasPlace_ = false;
};

/// Sizes that do not fit, a bad axis, a buffer that is too small.
class ShapeError : public Error {
 public:
  using Error::Error;
};

/// The wrong rank or number of coordinates.
class RankError : public ShapeError {
 public:
  using ShapeError::ShapeError;
};

/// A coordinate, index or buffer range out of bounds.
class IndexError : public Error {
 public:
  using Error::Error;
};

/// An unsupported or mismatched dtype.
class TypeError : public Error {
 public:
  using Error::Error;
};

/// A write to read-only data.
class ReadOnlyError : public Error {
 public:
  using Error::Error;
};

/// Any other bad argument.
class ValueError : public Error {
 public:
  using Error::Error;
};

/// A training step whose loss or gradients are NaN or infinite.
class NonFiniteError : public Error {
 public:
  using Error::Error;
};

/// A file that cannot be opened, read or written, or whose content is damaged.
class FileError : public Error {
 public:
  using Error::Error;
};

/// A run that was stopped through its `StopToken`.
class CancelledError : public Error {
 public:
  using Error::Error;
};

/// Memory that could not be allocated.
class MemoryError : public Error {
 public:
  using Error::Error;
};

}  // namespace tapeless
