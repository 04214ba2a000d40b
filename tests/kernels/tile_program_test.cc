#include "kernels/tiles/tile_program.h"

#include <array>

#include <catch2/catch_test_macros.hpp>

#include "tapeless/core/errors.h"

namespace tapeless::kernels {

TEST_CASE("A tile program lists its loads, maps and stores", "[kernels][tiles]") {
  using enum TileProgram::Extent;
  TileProgram program(12);
  const Operand matrix = Operand::dense(DataType::FLOAT, {3, 4});
  const auto x = program.load(0, matrix, Full);
  const auto transposed = program.load(0, {DataType::FLOAT, {4, 3}, {1, 4}}, Full);
  const auto zero = program.load(1, Operand::dense(DataType::FLOAT, {}).broadcastTo({12}), Full);
  const auto sum = program.map(Routine::Add, std::array{x, transposed}, DataType::FLOAT);
  program.store(0, program.map(Routine::Maximum, std::array{sum, zero}, DataType::FLOAT), Full);
  program.store(1, zero, Full);
  CHECK(toString(program) ==
        "[12] in0: float32; in0': float32; in1: float32 uniform; r3 = add(in0, in0'); "
        "out0 = maximum(r3, in1); out1 = copy(in1) per element");
}

TEST_CASE("A tile program lists its casts and reductions", "[kernels][tiles]") {
  using enum TileProgram::Extent;
  using Keep = TileProgram::Keep;
  TileProgram program(4, 3);
  const auto x = program.load(0, Operand::dense(DataType::HALF, {4, 3}), Full);
  const auto scale = program.load(1, Operand::dense(DataType::FLOAT, {4}), Row);
  program.store(0, program.reduce(Reduction::Max, x, Full, Keep::Rows), Row);
  program.store(1, program.reduce(Reduction::Sum, program.expand(scale), Full, Keep::Columns),
                Final);
  CHECK(toString(program) ==
        "[4, 3] in0: float16; in1: float32 per row; r2 = float32(in0); "
        "out0 = max(r2) per row as float16; r4 = expand(in1); r5 = copy(r4); "
        "out1 = sum(r5) per column");
}

TEST_CASE("A tile program refuses a routine that does not fit its arguments", "[kernels][tiles]") {
  TileProgram program(2);
  const auto x = program.load(0, Operand::dense(DataType::INT32, {2}), TileProgram::Extent::Full);
  CHECK_THROWS_AS(program.map(Routine::Exp, std::array{x}, DataType::INT32), TypeError);
  CHECK_THROWS_AS(program.map(Routine::None, std::array{x}, DataType::INT32), TypeError);
  CHECK_THROWS_AS(program.map(Routine::Add, std::array{x}, DataType::INT32), ValueError);
}

}  // namespace tapeless::kernels
