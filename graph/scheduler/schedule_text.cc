#include <array>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "graph/op_text.h"
#include "graph/scheduler/schedule.h"

namespace tapeless {
namespace {

class SchedulePrinter {
 public:
  explicit SchedulePrinter(const ProgramSchedule& schedule)
      : schedule_(schedule), names_(schedule.buffers.size()) {}

  std::string run() && {
    std::string text;
    for (size_t i = 0; i < schedule_.steps.size(); ++i) {
      if (schedule_.gate.value != kNoValue && i == schedule_.firstGatedStep) {
        absl::StrAppend(&text, "stop unless ", nameOf(schedule_.gate.placement), "\n");
      }
      text += lineOf(schedule_.steps[i]);
    }
    return text;
  }

 private:
  using Step = ProgramSchedule::Step;

  std::string nameOf(const ProgramSchedule::Placement& value) {
    const ProgramSchedule::Buffer& buffer = schedule_.buffers[value.buffer];
    std::string& name = names_[value.buffer];
    if (name.empty()) {
      const bool isNumber = buffer.constant.size() == 1 && !buffer.name;
      name = buffer.name ? *buffer.name
             : isNumber  ? message(buffer.constant)
                         : absl::StrCat("%", ++unnamed_);
    }
    return schedule_.fillsBuffer(value) ? name : absl::StrCat("view(", name, ")");
  }

  std::string lineOf(const Step& step) {
    constexpr std::array<const char*, 7> kKinds = {"tiles", "product", "convolution", "attention",
                                                   "copy",  "loop",    "host"};
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    for (const auto& input : step.inputs) inputs.push_back(nameOf(input));
    for (const auto& output : step.outputs) {
      outputs.push_back(message(nameOf(output), " ", output.layout.dtype, output.layout.shape));
    }
    std::string line = step.isPreparation ? "once: " : "";
    if (step.guard.value != kNoValue) {
      line = absl::StrCat("if ", nameOf(step.guard.placement), ": ");
    }
    absl::StrAppend(&line, absl::StrJoin(outputs, ", "), " = ",
                    kKinds.at(static_cast<size_t>(step.kind)));
    if (step.kind == Step::Kind::Host) absl::StrAppend(&line, " ", textOf(*step.op));
    absl::StrAppend(&line, "(", absl::StrJoin(inputs, ", "), ")\n");
    if (step.tiles) absl::StrAppend(&line, "    ", toString(*step.tiles), "\n");
    return line;
  }

  const ProgramSchedule& schedule_;
  std::vector<std::string> names_;
  int unnamed_ = 0;
};

}  // namespace

std::string toString(const ProgramSchedule& schedule) { return SchedulePrinter(schedule).run(); }

}  // namespace tapeless
