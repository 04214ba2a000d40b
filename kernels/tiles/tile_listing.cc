// A TileProgram as text.

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "kernels/tiles/tile_program.h"
#include "tapeless/core/text.h"

namespace tapeless::kernels {
namespace {

class TileListing {
 public:
  explicit TileListing(const TileProgram& program)
      : program_(program), code_(program.instructions()) {}

  std::string text() const {
    std::string text;
    for (size_t i = 0; i < code_.size(); ++i) {
      text += message(i == 0 ? " " : "; ", nameOf(i), definitionOf(code_[i]));
    }
    return text;
  }

 private:
  using Code = TileProgram::Code;
  using Extent = TileProgram::Extent;
  using Instruction = TileProgram::Instruction;
  using Keep = TileProgram::Keep;

  static std::string_view wordFor(Reduction reduction) {
    if (reduction == Reduction::Sum) return "sum";
    if (reduction == Reduction::Prod) return "prod";
    return reduction == Reduction::Max ? "max" : "min";
  }

  static std::string_view wordsFor(Extent extent) {
    if (extent == Extent::Uniform) return " uniform";
    return extent == Extent::Row ? " per row" : " per element";
  }

  static std::string_view wordsFor(Keep keep) {
    if (keep == Keep::Nothing) return "";
    return keep == Keep::Rows ? " per row" : " per column";
  }

  std::string nameOf(size_t i) const {
    const Instruction& step = code_[i];
    if (step.code != Code::Load) {
      return step.output ? message("out", *step.output) : message("r", i);
    }
    const auto earlierLoads = std::ranges::count_if(code_.first(i), [&](const Instruction& other) {
      return other.code == Code::Load && other.input == step.input;
    });
    return message("in", step.input, std::string(earlierLoads, '\''));
  }

  std::string callOf(std::string_view function, const Instruction& step) const {
    std::string arguments;
    for (const TileProgram::Register argument : step.arguments()) {
      arguments += (arguments.empty() ? "" : ", ") + nameOf(argument);
    }
    return message(" = ", function, "(", arguments, ")");
  }

  std::string definitionOf(const Instruction& step) const {
    if (step.code == Code::Load) {
      return message(": ", step.dtype, step.extent == Extent::Full ? "" : wordsFor(step.extent));
    }
    if (step.code == Code::Assemble) {
      std::string pieces;
      for (const size_t input : program_.mosaicOf(step).inputs()) {
        pieces += message(pieces.empty() ? "in" : ", in", input);
      }
      return message(" = join(", pieces, ")");
    }
    if (step.code == Code::Pick) return message(" = in", step.input, "[in", step.indices, "]");
    if (step.keep == Keep::Picks) {
      return message(callOf("sum", step), " into in", step.input, "[in", step.indices, "]");
    }
    if (step.code == Code::Map) return callOf(infoOf(step.routine).name, step);
    if (step.code == Code::Expand) return callOf("expand", step);
    const Instruction& source = code_[step.registers[0]];
    const bool keepsDtype = step.dtype == source.dtype;
    if (step.code == Code::Cast) {
      return message(callOf(keepsDtype ? "copy" : toString(step.dtype), step),
                     step.extent == source.extent ? "" : wordsFor(step.extent));
    }
    return message(callOf(wordFor(step.reduction), step), wordsFor(step.keep),
                   step.period == 0 ? "" : message(" of ", step.period, " rows"),
                   keepsDtype ? "" : message(" as ", step.dtype));
  }

  const TileProgram& program_;
  std::span<const Instruction> code_;
};

}  // namespace

std::string toString(const TileProgram& program) {
  const std::string rows = program.hasGrid() ? message(program.rows(), ", ") : "";
  return message("[", rows, program.columns(), "]", TileListing(program).text());
}

}  // namespace tapeless::kernels
