// The expected values are scikit-learn's, but for those that are worked out in place.

#include <cmath>

#include "tests/support/checks.h"

namespace tapeless {
namespace {

const NDArray kClassLabels = NDArray::vectorOf({0, 1, 2, 2, 1, 0, 2, 1, 2, 2});
const NDArray kProbabilities = NDArray::of<double>({{.7, .2, .1},
                                                    {.25, .5, .25},
                                                    {.1, .3, .6},
                                                    {.5, .2, .3},
                                                    {.1, .8, .1},
                                                    {.3, .45, .25},
                                                    {.2, .2, .6},
                                                    {.15, .4, .45},
                                                    {.05, .05, .9},
                                                    {.6, .3, .1}});

NDArray oneHotLabels() {
  NDArray labels = NDArray::zeros({10, 3}, DataType::DOUBLE);
  for (int row = 0; row < 10; ++row) labels.setScalar(1, {row, kClassLabels.getScalar<int>({row})});
  return labels;
}

NDArray columnOf(const NDArray& array, int column) {
  return array.slice({indices::all(), indices::at(column)});
}

/// Made from two halves that masks pick, and merged.
template <class Kind>
Kind inTwoHalves(const Kind& empty, const NDArray& labels, const NDArray& predictions) {
  const NDArray some = NDArray::vectorOf({1, 0, 0, 1, 1, 0, 1, 0, 0, 0});
  Kind first = empty;
  Kind second = empty;
  first.eval(labels, predictions);
  first.reset();
  first.eval(labels, predictions, some);
  second.eval(labels, predictions, some.lt(1));
  Kind whole = empty;
  whole.merge(first);
  whole.merge(second);
  return whole;
}

void checkFigures(const std::vector<double>& actual, const std::vector<double>& expected) {
  CHECK_CLOSE(NDArray::vectorOf(actual), NDArray::vectorOf(expected), 1e-12);
}

}  // namespace

TEST_CASE("Evaluation judges classes, given as indices or one-hot") {
  const NDArray labels = GENERATE(kClassLabels, oneHotLabels());
  const Evaluation e = inTwoHalves(Evaluation(2, {"cat", "dog", "eel"}), labels, kProbabilities);
  checkFigures(
      {e.accuracy(), e.topNAccuracy(), e.precision(), e.recall(), e.f1(), e.matthewsCorrelation()},
      {0.6, 0.9, 0.5833333333333334, 0.5888888888888889, 0.5777777777777778, 0.3908158746754515});
  checkFigures({e.precision(2), e.recall(2), e.f1(0)}, {0.75, 0.6, 0.4});
  CHECK(e.confusionMatrix() == NDArray::of<int64_t>({{1, 1, 0}, {0, 2, 1}, {2, 0, 3}}));
  CHECK(e.stats().find("eel     0.7500  0.6000  0.6667       5") != std::string::npos);
}

TEST_CASE("Evaluation takes sequences and a single probability") {
  Evaluation steps;
  steps.eval(kClassLabels.withShape({2, 5}), kProbabilities.withShape({2, 5, 3}));
  CHECK(steps.accuracy() == 0.6);
  Evaluation single;
  single.eval(NDArray::vectorOf({0, 1, 1, -100}), NDArray::of<double>({{0.5}, {0.6}, {0.1}, {NAN}}),
              NDArray::vectorOf({1, 1, 1, 0}));
  CHECK(single.confusionMatrix() == NDArray::of<int64_t>({{1, 0}, {1, 1}}));
  CHECK(std::isnan(Evaluation().accuracy()));
}

TEST_CASE("EvaluationBinary judges each output by a threshold") {
  const EvaluationBinary e = inTwoHalves(EvaluationBinary(0.28), oneHotLabels(), kProbabilities);
  checkFigures({e.accuracy(1), e.precision(1), e.recall(1), e.f1(1), e.matthewsCorrelation(1),
                e.matthewsCorrelation(2)},
               {0.7, 0.5, 1, 2.0 / 3, 0.5345224838248488, 0.6});
  EvaluationBinary masked;
  masked.eval(NDArray::of<int>({{1, 7}, {0, 1}}), NDArray::ones({2, 2}),
              NDArray::of<int>({{1, 0}, {1, 1}}));
  checkFigures({masked.accuracy(0), masked.accuracy(1)}, {0.5, 1});
}

TEST_CASE("the ROC evaluations are exact, with ties") {
  const ROC one = inTwoHalves(ROC(), columnOf(oneHotLabels(), 2), columnOf(kProbabilities, 2));
  const ROCBinary each = inTwoHalves(ROCBinary(), oneHotLabels(), kProbabilities);
  const ROCMultiClass classes = inTwoHalves(ROCMultiClass(), kClassLabels, kProbabilities);
  checkFigures({one.calculateAUC(), one.calculateAUCPR(), each.calculateAUC(1),
                each.calculateAUCPR(1), classes.calculateAverageAUC(), classes.calculateAUCPR(0)},
               {0.8, 0.86, 0.9523809523809524, 0.9166666666666665, 0.8757936507936508, 0.75});
  ROC allTrue;
  allTrue.eval(NDArray::ones({2}), NDArray::vectorOf({0.1, 0.2}));
  CHECK(std::isnan(allTrue.calculateAUC()));
}

TEST_CASE("EvaluationCalibration bins the probabilities") {
  const EvaluationCalibration e =
      inTwoHalves(EvaluationCalibration(4), kClassLabels, kProbabilities);
  const auto& bins = e.reliabilityDiagram(2);
  checkFigures({bins[0].frequency(), bins[0].meanProbability(), bins[1].frequency(),
                bins[1].meanProbability(), e.brierScore()},
               {0.2, 0.16, 0.5, 0.375, 0.447});
  // By bin, the winners' probabilities sum to 1.9, 2.5 and 1.7, and 1, 3 and 2 of them are right.
  checkFigures({e.expectedCalibrationError()}, {(0.9 + 0.5 + 0.3) / 10});
  const auto single = inTwoHalves(EvaluationCalibration(), columnOf(oneHotLabels(), 2),
                                  columnOf(kProbabilities, 2));
  checkFigures({single.brierScore()}, {0.19775});
}

TEST_CASE("RegressionEvaluation is right, also far from 0") {
  const auto e = inTwoHalves(RegressionEvaluation(), oneHotLabels(), kProbabilities);
  const Metrics means = e.metrics();
  checkFigures(
      {e.meanSquaredError(2), e.rSquared(1), e.relativeSquaredError(1), e.pearsonCorrelation(1),
       means.at("mae"), means.at("rmse"), means.at("r2")},
      {0.19775, 0.45, 0.55, 0.7428699953903904, 0.32, 0.38342076140156883, 0.27435416666666673});
  const auto far = inTwoHalves(RegressionEvaluation(), oneHotLabels() + 1e8, kProbabilities + 1e8);
  CHECK(std::abs(far.rSquared(1) - 0.45) < 1e-6);
}

TEST_CASE("an evaluation refuses a bad batch whole") {
  Evaluation e;
  e.eval(kClassLabels, kProbabilities);
  CHECK_ERROR(IndexError, e.eval(kClassLabels + 1, kProbabilities), "label 3", "example 2");
  CHECK_ERROR(ShapeError, e.eval(kClassLabels, NDArray::zeros({10, 4})), "4 columns");
  CHECK_ERROR(ShapeError, e.eval(NDArray::zeros({9}), kProbabilities), "[9]", "[10, 3]");
  CHECK_ERROR(ShapeError, e.eval(kClassLabels, kProbabilities, NDArray::ones({3})), "mask");
  CHECK_ERROR(ValueError, e.eval(kClassLabels, kProbabilities * NAN), "NaN");
  CHECK_ERROR(ValueError, e.eval(NDArray::zeros({10, 3}), kProbabilities), "one-hot");
  CHECK_ERROR(TypeError, e.eval(kClassLabels, kClassLabels), "scores");
  CHECK_ERROR(IndexError, e.recall(3), "3");
  CHECK(e.count() == 10);
  CHECK_ERROR(ValueError, EvaluationCalibration().eval(kClassLabels, kProbabilities * 2),
              "softmax");
  CHECK_ERROR(ValueError, ROCBinary().eval(kProbabilities, kProbabilities), "neither 0 nor 1");
}

TEST_CASE("the figures are scikit-learn's on constant labels, absent classes and single rows") {
  using Rows = std::vector<std::vector<double>>;
  const double none = NAN;
  const auto [classes, rows, expected] =
      GENERATE_COPY(table<std::vector<int>, Rows, std::vector<double>>({
          {{1, 1, 1},
           {{.1, .7, .2}, {.2, .5, .3}, {.6, .3, .1}},
           {0.6666666666667,
            0.5,
            0.3333333333333,
            0.4,
            0,
            0.3333333333333,
            1,
            0.3333333333333,
            0.5,
            0,
            none,
            1,
            none,
            0.3333333333333,
            0.46,
            0.2766666666667,
            0.1533333333333,
            0.3333333333333,
            0.3705667893653,
            0,
            none}},
          {{0, 0},
           {{.7, .2, .1}, {.5, .3, .2}},
           {1,
            1,
            1,
            1,
            0,
            1,
            0,
            0,
            0,
            0,
            none,
            0,
            none,
            0.3333333333333,
            0.26,
            0.065,
            0.08666666666667,
            0.2666666666667,
            0.2751251404166,
            0,
            none}},
          {{0, 2, 2},
           {{.5, .3, .2}, {.1, .6, .3}, {.1, .2, .7}},
           {0.6666666666667,
            0.6666666666667,
            0.5,
            0.5555555555556,
            0.6123724356958,
            0.6666666666667,
            0,
            0,
            0,
            0,
            none,
            0,
            none,
            0.6666666666667,
            0.46,
            0.1633333333333,
            0.1533333333333,
            0.3333333333333,
            0.3862504149996,
            0.2216666666667,
            none}},
          {{1}, {{.1, .7, .2}}, {1,
                                 1,
                                 1,
                                 1,
                                 0,
                                 1,
                                 1,
                                 1,
                                 1,
                                 0,
                                 none,
                                 1,
                                 none,
                                 0.3333333333333,
                                 0.14,
                                 0.09,
                                 0.04666666666667,
                                 0.2,
                                 0.2,
                                 none,
                                 none}},
          {{1, 1},
           {{0, 1, 0}, {0, 1, 0}},
           {1, 1, 1, 1, 0, 1, 1, 1, 1, 0, none, 1, none, 0.3333333333333, 0, 0, 0, 0, 0, 1, none}},
          {{}, {}, std::vector(21, none)},
      }));
  CAPTURE(classes);
  const NDArray p = NDArray::zeros({rows.size(), 3}, DataType::DOUBLE);
  const NDArray oneHot = p.dup();
  for (size_t row = 0; row < rows.size(); ++row) {
    p.set(NDArray::vectorOf(rows[row]), {row});
    oneHot.setScalar(1, {row, classes[row]});
  }
  const auto judged = [](auto evaluation, const NDArray& labels, const NDArray& predictions) {
    evaluation.eval(labels, predictions);
    return evaluation;
  };
  const auto e = judged(Evaluation(), oneHot, p);
  const BinaryCounts b = judged(EvaluationBinary(), oneHot, p).counts(1);
  const auto roc = judged(ROC(), columnOf(oneHot, 1), columnOf(p, 1));
  const auto rocs = judged(ROCMultiClass(), oneHot, p);
  const auto regression = judged(RegressionEvaluation(), oneHot, p);
  const Metrics means = regression.metrics();
  checkFigures({e.accuracy(),
                e.precision(),
                e.recall(),
                e.f1(),
                e.matthewsCorrelation(),
                b.accuracy(),
                b.precision(),
                b.recall(),
                b.f1(),
                b.matthewsCorrelation(),
                roc.calculateAUC(),
                roc.calculateAUCPR(),
                rocs.calculateAverageAUC(),
                rocs.calculateAverageAUCPR(),
                judged(EvaluationCalibration(), oneHot, p).brierScore(),
                judged(EvaluationCalibration(), columnOf(oneHot, 1), columnOf(p, 1)).brierScore(),
                means.at("mse"),
                means.at("mae"),
                means.at("rmse"),
                means.at("r2"),
                regression.pearsonCorrelation(1)},
               expected);
}

}  // namespace tapeless
