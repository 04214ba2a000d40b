#pragma once

#include <map>

#include "serialization/onnx/node.h"

/// What the rules for quantised models share.
namespace tapeless::onnx {

/// Integers that stand for (codes - zero) * scale. The zero and the scale may be null. Each has one
/// element, or lies along some axis.
struct Quantized {
  SDVariable codes;
  SDVariable scale;
  SDVariable zero;
};

/// What an import knows of its quantised values, beyond what the graph shows.
struct QuantizedValues {
  /// A tensor of four bits is a UINT8 constant, with two codes in each byte. A signed one holds
  /// each number plus 8.
  struct Nibbles {
    Shape shape;
    bool isSigned;
  };

  /// A result of `DequantizeLinear` on bytes, whose scale lies along `axis` unless it is one
  /// number.
  struct Dequantized : Quantized {
    int64_t axis;
  };

  /// Throws TypeError if an input has four bits, where that op does not take such.
  void requireReadable(std::string_view op, const Vars& inputs) const;

  std::map<ValueId, Nibbles> nibbles;
  std::map<ValueId, Dequantized> dequantized;
};

/// The node's inputs at these positions. The scale and the zero point may be left out.
Quantized quantizedInputs(N n, size_t codes, size_t scale, size_t zero);
bool holdsBytes(V x);
bool isOneNumber(V x);

/// Where a scale of several numbers lies: along `axis`, with a number for each `block` places. If
/// that is 0, it is a vector with one for each place.
struct ScaleLayout {
  int64_t axis = 1;
  int64_t block = 0;
};

/// As FLOAT. A matrix of bytes stays narrow.
SDVariable dequantized(N n, const Quantized& x, const ScaleLayout& layout = {});
/// The same for the tensors of four bits that `QuantizedValues` lists.
SDVariable dequantizedNibbles(N n, const Quantized& x, const ScaleLayout& layout);
/// Null unless the codes, of so many bits, are a matrix that `dequantize` takes.
SDVariable narrowMatrixOf(const Quantized& x, const ScaleLayout& layout, int64_t bits);
/// `steps` rounded, plus `zero`, as `dtype`. The gradient passes wherever that does not saturate.
SDVariable quantized(N n, V steps, V zero, DataType dtype);
/// As UINT8, by its own range.
Quantized quantizedByRange(N n, V x);

/// The FLOAT product, whose sums are exact. A vector lies along a's rows, or along b's columns.
SDVariable productOf(N n, const Quantized& a, const Quantized& b);

// These two compute in integers what a model has spelt out with `DequantizeLinear`. They give null
// unless both operands come from that, with scales that can be taken out of the sums.

SDVariable productOfDequantized(N n, V a, V b, bool turnsB = false);
SDVariable convolutionOfDequantized(N n, V x, V w);

}  // namespace tapeless::onnx
