#include "tapeless/training/optimizers/schedules.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numbers>

#include <absl/strings/str_split.h>

#include "tapeless/core/errors.h"

namespace tapeless {
namespace {

struct ScheduleForm {
  std::string_view name;
  size_t numbers;  ///< 0 for any number of pairs.
  size_t length;   ///< Which of them is a length; 0 if none is.
};

/// In the order of `Schedule::Kind`. Files store the names.
constexpr std::array<ScheduleForm, 9> kScheduleForms = {{{"fixed", 1, 0},
                                                         {"exponential", 2, 0},
                                                         {"inverse", 3, 0},
                                                         {"poly", 3, 2},
                                                         {"sigmoid", 3, 0},
                                                         {"step", 3, 2},
                                                         {"map", 0, 0},
                                                         {"cycle", 5, 2},
                                                         {"cosine", 3, 1}}};

std::string exactText(double number) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

double exactNumber(std::string_view text) {
  double number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (failure == std::errc() && end == text.data() + text.size()) return number;
  throw ValueError("the schedule has '", text, "' in place of a number");
}

std::vector<double> flattened(const std::map<int64_t, double>& values) {
  std::vector<double> numbers;
  for (const auto& [key, value] : values) {
    numbers.push_back(static_cast<double>(key));
    numbers.push_back(value);
  }
  return numbers;
}

double cycleAt(const std::vector<double>& n, double i) {
  const double position = std::fmod(i, n[2]);
  const double half = (n[2] - n[3]) / 2;
  if (position >= 2 * half) return n[0] * std::pow(n[4], position - 2 * half);
  return n[1] - (n[1] - n[0]) * std::abs(position - half) / half;
}

double mapAt(const std::vector<double>& pairs, double i) {
  size_t next = 2;
  while (next < pairs.size() && pairs[next] <= i) next += 2;
  return pairs[next - 1];
}

}  // namespace

Schedule::Schedule(Kind kind, ScheduleType type, std::vector<double> numbers)
    : kind_(kind), type_(type), numbers_(std::move(numbers)) {
  requireValid();
}

void Schedule::requireValid() const {
  const ScheduleForm& form = kScheduleForms[static_cast<size_t>(kind_)];
  const auto fault = [&](const std::string& cause) {
    return ValueError("the ", form.name, " schedule ", cause);
  };
  if (kind_ == Kind::Map && (numbers_.empty() || numbers_[0] != 0)) {
    throw fault("must start with the key 0");
  }
  if (kind_ == Kind::Map ? numbers_.size() % 2 != 0 : numbers_.size() != form.numbers) {
    throw fault(message("cannot have ", numbers_.size(), " numbers"));
  }
  for (const double number : numbers_) {
    if (!std::isfinite(number)) throw fault(message("needs finite numbers, not ", number));
  }
  if (form.length > 0 && numbers_[form.length] < 1) {
    throw fault(message("cannot have the length ", numbers_[form.length]));
  }
  if (kind_ == Kind::Cycle && (numbers_[3] < 0 || numbers_[3] >= numbers_[2])) {
    throw fault(message("of length ", numbers_[2], " cannot anneal for ", numbers_[3]));
  }
}

void Schedule::addRamp(double iterations) {
  if (!(iterations >= 1)) throw ValueError("a ramp cannot take ", iterations, " iterations");
  ramps_.push_back(iterations);
}

double Schedule::formulaAt(double i) const {
  const std::vector<double>& n = numbers_;
  switch (kind_) {
    case Kind::Fixed:
      break;
    case Kind::Exponential:
      return n[0] * std::pow(n[1], i);
    case Kind::Inverse:
      return n[0] / std::pow(1 + n[1] * i, n[2]);
    case Kind::Poly:
      return i < n[2] ? n[0] * std::pow(1 - i / n[2], n[1]) : 0;
    case Kind::Sigmoid:
      return n[0] / (1 + std::exp(-n[1] * (i - n[2])));
    case Kind::Step:
      return n[0] * std::pow(n[1], std::floor(i / n[2]));
    case Kind::Map:
      return mapAt(n, i);
    case Kind::Cycle:
      return cycleAt(n, i);
    case Kind::Cosine:
      return std::lerp(n[2], n[0], (1 + std::cos(std::numbers::pi * std::min(i / n[1], 1.0))) / 2);
  }
  return n[0];
}

double Schedule::compute(int64_t iteration, int64_t epoch) const {
  if (numbers_.empty()) throw ValueError("this Schedule has been moved from");
  double value = formulaAt(static_cast<double>(type_ == ScheduleType::EPOCH ? epoch : iteration));
  for (const double ramp : ramps_) {
    value *= std::min(static_cast<double>(iteration + 1) / ramp, 1.0);
  }
  return value;
}

std::string toString(const Schedule& schedule) {
  std::string text(kScheduleForms[static_cast<size_t>(schedule.kind_)].name);
  text += schedule.type_ == ScheduleType::EPOCH ? " epoch" : " iteration";
  for (const double number : schedule.numbers_) text += " " + exactText(number);
  for (const double ramp : schedule.ramps_) text += " ramp " + exactText(ramp);
  return text;
}

Schedule Schedule::parse(std::string_view text) {
  const std::vector<std::string> parts = absl::StrSplit(std::string(text), " ramp ");
  const std::vector<std::string> words = absl::StrSplit(parts[0], ' ');
  const auto form = std::ranges::find(kScheduleForms, words[0], &ScheduleForm::name);
  if (form == kScheduleForms.end() || words.size() < 2 ||
      (words[1] != "epoch" && words[1] != "iteration")) {
    throw ValueError("'", text, "' is not a schedule");
  }
  std::vector<double> numbers(words.size() - 2);
  std::transform(words.begin() + 2, words.end(), numbers.begin(), exactNumber);
  Schedule schedule(static_cast<Kind>(form - kScheduleForms.begin()),
                    words[1] == "epoch" ? ScheduleType::EPOCH : ScheduleType::ITERATION,
                    std::move(numbers));
  for (size_t i = 1; i < parts.size(); ++i) schedule.addRamp(exactNumber(parts[i]));
  return schedule;
}

ExponentialSchedule::ExponentialSchedule(ScheduleType type, double value, double gamma)
    : Schedule(Kind::Exponential, type, {value, gamma}) {}

InverseSchedule::InverseSchedule(ScheduleType type, double value, double gamma, double power)
    : Schedule(Kind::Inverse, type, {value, gamma, power}) {}

PolySchedule::PolySchedule(ScheduleType type, double value, double power, int64_t length)
    : Schedule(Kind::Poly, type, {value, power, static_cast<double>(length)}) {}

SigmoidSchedule::SigmoidSchedule(ScheduleType type, double value, double gamma, int64_t middle)
    : Schedule(Kind::Sigmoid, type, {value, gamma, static_cast<double>(middle)}) {}

StepSchedule::StepSchedule(ScheduleType type, double value, double decay, int64_t step)
    : Schedule(Kind::Step, type, {value, decay, static_cast<double>(step)}) {}

MapSchedule::MapSchedule(ScheduleType type, const std::map<int64_t, double>& values)
    : Schedule(Kind::Map, type, flattened(values)) {}

RampSchedule::RampSchedule(const Schedule& base, int64_t iterations) : Schedule(base) {
  addRamp(static_cast<double>(iterations));
}

CycleSchedule::CycleSchedule(ScheduleType type, double low, double high, int64_t length,
                             int64_t annealing, double decay)
    : Schedule(Kind::Cycle, type,
               {low, high, static_cast<double>(length), static_cast<double>(annealing), decay}) {}

CycleSchedule::CycleSchedule(ScheduleType type, double high, int64_t length)
    : CycleSchedule(type, high / 10, high, length, length / 10, 0.1) {}

CosineSchedule::CosineSchedule(ScheduleType type, double value, int64_t length, double last)
    : Schedule(Kind::Cosine, type, {value, static_cast<double>(length), last}) {}

}  // namespace tapeless
