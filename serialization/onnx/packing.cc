// Numbers that are stored in fewer bits than a dtype has.

#include <array>
#include <bit>
#include <map>

#include "ops/elementwise/bit_cast.h"
#include "ops/indexing/rows.h"
#include "serialization/onnx/node.h"
#include "tapeless/ops/sd_bitwise.h"

namespace tapeless::onnx {
namespace {

constexpr TypeClass kBytes{"uint8", [](DataType t) { return t == DataType::UINT8; }};
constexpr TypeClass kWords{
    "uint8 or uint32", [](DataType t) { return t == DataType::UINT8 || t == DataType::UINT32; }};

SDVariable quotientRoundedUp(V count, int64_t divisor) { return (count + (divisor - 1)) / divisor; }

SDVariable withZerosAfter(V x, V count) {
  return padAxis(x, -1, x.sd().constant(int64_t{0}), count, "constant", numberLike(x, 0));
}

/// Takes each row of numbers of `from` bits as one string of bits, the lowest first, and cuts
/// `count` INT64 numbers of `to` bits from it.
SDVariable regrouped(V x, int64_t from, int64_t to, V count) {
  const SDBase sd = x.sd();
  const int64_t spans = (to + from - 2) / from + 1;
  const SDVariable starts = insertAxes(positionsBelow(count) * to, {1});
  const SDVariable sources = starts / from + sd.range(0, spans, 1, DataType::INT64);
  const SDVariable parts =
      asIndices(gatherRows(withZerosAfter(x, sd.constant(spans)), sources, {-1}));
  const SDVariable shifts = sources * from - starts;
  const SDVariable placed = x.math().bitShift(
      x.math().bitShiftRight(parts, sd.scalarMax(0 - shifts, 0)), sd.scalarMax(shifts, 0));
  return sd.sum(SDBitwise(x.graph()).bitAnd(placed, sd.constant(INT64_MAX >> (63 - to))), -1);
}

/// Several codes are the digits of one number, which takes `bits` bits.
struct CodeGroup {
  explicit CodeGroup(N n) {
    const bool hasBits = n.hasAttribute("bits");
    const int64_t width = hasBits ? n.integer("bits") : 1;
    if (width < 1 || width > 8) throw ValueError("a code cannot have ", width, " bits");
    radix = hasBits ? int64_t{1} << width : n.integer("radix");
    size = hasBits ? 1 : n.integer("group_size");
    List powers = {1};
    while (radix >= 2 && std::ssize(powers) <= size && powers.back() <= INT64_MAX / radix) {
      powers.push_back(powers.back() * radix);
    }
    if (radix > 256 || size < 1 || std::ssize(powers) <= size) {
      throw ValueError("a group cannot have ", size, " codes of radix ", radix);
    }
    bits = std::bit_width(static_cast<uint64_t>(powers.back() - 1));
    powers.pop_back();
    digitValues = n.sd.constant(NDArray::vectorOf(powers));
  }

  int64_t radix;
  int64_t size;
  int64_t bits;
  SDVariable digitValues;
};

int64_t bitsOf(DataType dtype) { return static_cast<int64_t>(8 * sizeOf(dtype)); }

SDVariable packCodes(N n) {
  const CodeGroup group(n);
  const DataType word = n.dataType("output_type", DataType::UINT8);
  requireDtype(word, kWords);
  const int64_t axis = n.integer("axis", -1);
  const SDVariable codes = moveAxis(require(n[0], kBytes), axis, -1);
  const SDVariable groups = quotientRoundedUp(n.sd.sizeAt(codes, -1), group.size);
  const SDVariable places = n.sd.reshape(positionsBelow(groups * group.size), {groups, group.size});
  const SDVariable digits =
      gatherRows(withZerosAfter(codes, n.sd.constant(group.size)), places, {-1});
  const SDVariable words =
      regrouped(n.sd.sum(asIndices(digits) * group.digitValues, -1), group.bits, bitsOf(word),
                quotientRoundedUp(groups * group.bits, bitsOf(word)));
  return moveAxis(n.sd.castTo(words, word), -1, axis);
}

SDVariable unpackCodes(N n) {
  const CodeGroup group(n);
  const int64_t axis = n.integer("axis", -1);
  const SDVariable words = moveAxis(require(n[0], kWords), axis, -1);
  const int64_t wordBits = bitsOf(words.dataType());
  SDVariable count = asIndices(asScalar(n[1]));
  count = requireNonNegative(count, count, ValueError("the count cannot be negative"));
  count = requireEqual(
      count, quotientRoundedUp(quotientRoundedUp(count, group.size) * group.bits, wordBits),
      n.sd.sizeAt(words, -1), ShapeError("the words do not hold just that count of codes"));
  SDVariable codes = regrouped(words, wordBits, group.bits, quotientRoundedUp(count, group.size));
  if (group.size > 1) {
    const SDVariable places = positionsBelow(count);
    codes = gatherRows(codes, places / group.size, {-1}) /
            gatherRows(group.digitValues, n.sd.scalarFloorMod(places, group.size));
    codes = n.sd.scalarFloorMod(codes, group.radix);
  }
  return moveAxis(n.sd.castTo(codes, DataType::UINT8), -1, axis);
}

/// Reads the fields of GGUF's blocks of 32 numbers, one after the other, as FLOAT.
class BlockFields {
 public:
  explicit BlockFields(V blocks) : blocks_(blocks) {}

  SDVariable bytes(int64_t count) { return sliceAxis(blocks_, 1, (used_ += count) - count, count); }
  SDVariable half() {
    const SDVariable pair = blocks_.sd().castTo(bytes(2), DataType::UINT16);
    return real(bitCast(sliceAxis(pair, 1, 0, 1) + sliceAxis(pair, 1, 1, 1) * 256, DataType::HALF));
  }
  SDVariable signedBytes() { return real(bitCast(bytes(32), DataType::INT8)); }
  SDVariable fourBits() { return real(nibbles()); }
  SDVariable fiveBits() {
    const SDVariable highest = regrouped(bytes(4), 8, 1, blocks_.sd().constant(int64_t{32}));
    return real(highest) * 16 + fourBits();
  }
  SDVariable lookedUp(const NDArray& table) {
    return gatherRows(blocks_.sd().constant(table), asIndices(nibbles()));
  }

 private:
  static SDVariable real(V x) { return x.sd().castTo(x, DataType::FLOAT); }
  /// The low halves of the bytes come first.
  SDVariable nibbles() {
    const SDVariable pairs = bytes(16);
    return pairs.sd().concat(1, {pairs.sd().scalarFloorMod(pairs, 16), pairs / 16});
  }

  SDVariable blocks_;
  int64_t used_ = 0;
};

SDVariable decodeBlocks(std::string_view format, BlockFields fields) {
  if (format == "gguf:mxfp4") {
    const SDVariable exponent = asDouble(fields.bytes(1)) - 128;
    const SDVariable codes = fields.lookedUp(
        NDArray::vectorOf<float>({0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12}));
    return codes * castLike(pow(numberLike(exponent, 2), exponent), codes);
  }
  const SDVariable scale = fields.half();
  if (format == "gguf:q4_0") return scale * (fields.fourBits() - 8);
  if (format == "gguf:q5_0") return scale * (fields.fiveBits() - 16);
  if (format == "gguf:q8_0") return scale * fields.signedBytes();
  if (format == "gguf:iq4_nl") {
    return scale * fields.lookedUp(NDArray::vectorOf<float>(
                       {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}));
  }
  const SDVariable second = fields.half();
  if (format == "gguf:q8_1") return scale * fields.signedBytes();
  return scale * (format == "gguf:q4_1" ? fields.fourBits() : fields.fiveBits()) + second;
}

SDVariable dequantizePacked(N n) {
  constexpr int64_t kBlock = 32;
  static const std::map<std::string_view, int64_t> kBlockBytes = {
      {"gguf:q4_0", 18}, {"gguf:q4_1", 20}, {"gguf:q5_0", 22},   {"gguf:q5_1", 24},
      {"gguf:q8_0", 34}, {"gguf:q8_1", 36}, {"gguf:iq4_nl", 18}, {"gguf:mxfp4", 17}};
  const std::string format = n.text("format");
  if (!kBlockBytes.contains(format)) throw ValueError("the format '", format, "' is not supported");
  const Shape shape(n.integers("shape"));
  if (shape.hasUnknownDimension() || shape.rank() == 0 || shape[-1] % kBlock != 0) {
    throw ShapeError("the shape ", shape, " does not end in whole blocks of ", kBlock);
  }
  const DataType dtype = n.dataType("output_dtype", DataType::FLOAT);
  requireDtype(dtype, kFloating);
  const SDVariable blocks = n.sd.reshape(requireVector(require(n[0], kBytes)),
                                         {shape.size() / kBlock, kBlockBytes.at(format)});
  return n.sd.castTo(n.sd.reshape(decodeBlocks(format, BlockFields(blocks)), shape), dtype);
}

}  // namespace

Lowerings packingLowerings() {
  static constexpr auto kTable = std::to_array<Lowering>({
      {"BitCast", [](N n) { return bitCast(n[0], n.dataType("to")); }},
      {"DequantizePacked", dequantizePacked, "the formats whose blocks have 32 numbers"},
      {"Pack", packCodes},
      {"Unpack", unpackCodes},
  });
  return kTable;
}

}  // namespace tapeless::onnx
