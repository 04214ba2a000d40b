// Work as a user of JAX would write it, and the same rewritten by hand to be fast.

#include "model.h"

namespace bench {
namespace {

using V = const SDVariable&;

enum class Form : uint8_t { Natural, ByHand };

/// Of 10,000 residuals by 4 parameters.
Steps tallJacobian(Form form) {
  Model m;
  const SameDiff& sd = m.sd;
  const SDVariable t = m.data({10'000});
  const SDVariable p = m.data({4});
  const Vars q = sd.unstack(p, 0, 4);
  const SDVariable r = q[0] * exp(-q[1] * t) * sin(q[2] * t + q[3]);
  if (form == Form::Natural) return m.computing({sd.jacobian(r, p)});
  const Vars columns =
      sd.vmap({sd.math().eye(4)}, [&](const Vars& along) { return sd.jvp({r}, {p}, along); });
  return m.computing({sd.transpose(columns[0])});
}

/// Of a 16-64-64-12 network, at 50 points.
Steps manyHessians(Form form) {
  Model m;
  const SameDiff& sd = m.sd;
  const Layer network = m.network({16, 64, 64, 12}, squash);
  return m.computing(sd.vmap({m.data({50, 16})}, [&](const Vars& x) -> Vars {
    const SDVariable y = network(x[0]);
    if (form == Form::Natural) return {sd.hessian(y, x[0])};
    const SDVariable slopes = sd.jacobian(y, x[0]);
    const Vars turns =
        sd.vmap({sd.math().eye(16)}, [&](const Vars& along) { return sd.jvp({slopes}, x, along); });
    return {turns[0].permute({1, 2, 0})};
  }));
}

/// The rates of change of a cart-pole's four numbers.
Vars cartPoleRates(const Vars& s) {
  const SDVariable push = (1 + 0.05 * square(s[3]) * sin(s[2])) / 1.1;
  const SDVariable turn =
      (9.8 * sin(s[2]) - cos(s[2]) * push) / (0.5 * (4.0 / 3 - 0.1 * square(cos(s[2])) / 1.1));
  return {s[1], push - 0.05 * turn * cos(s[2]) / 1.1, s[3], turn};
}

/// One step of 0.02 by Runge and Kutta's rule, for a state that is a list of arrays.
Vars rungeKutta(const std::function<Vars(const Vars&)>& rates, const Vars& state) {
  const auto moved = [](Vars from, double by, const Vars& along) {
    for (size_t i = 0; i < from.size(); ++i) from[i] += by * along[i];
    return from;
  };
  const Vars k1 = rates(state);
  const Vars k2 = rates(moved(state, 0.01, k1));
  const Vars k3 = rates(moved(state, 0.01, k2));
  const Vars k4 = rates(moved(state, 0.02, k3));
  return moved(state, 0.02 / 6, moved(moved(moved(k1, 2, k2), 2, k3), 1, k4));
}

Steps cartPoles(Form form) {
  Model m;
  const SameDiff& sd = m.sd;
  const SDVariable states = m.data({1024, 4});
  if (form == Form::ByHand) {
    return m.computing({sd.stack(1, rungeKutta(cartPoleRates, sd.unstack(states, 1, 4)))});
  }
  const auto rates = [&](const Vars& s) {
    return Vars{sd.stack(0, cartPoleRates(sd.unstack(s[0], 0, 4)))};
  };
  return m.computing(sd.vmap({states}, [&](const Vars& s) { return rungeKutta(rates, s); }));
}

Steps determinants(Form form) {
  Model m;
  const SameDiff& sd = m.sd;
  const SDVariable x = m.data({10'000, 3, 3});
  if (form == Form::Natural) return m.computing({sd.math().matrixDeterminant(x)});
  const Vars a = sd.unstack(x.reshape({-1, 9}), 1, 9);
  return m.computing({a[0] * (a[4] * a[8] - a[5] * a[7]) - a[1] * (a[3] * a[8] - a[5] * a[6]) +
                      a[2] * (a[3] * a[7] - a[4] * a[6])});
}

Steps scatterSub(Form form) {
  Model m;
  const SDVariable table = m.data({10'000});
  const SDVariable places = m.labels({80'000}, 10'000);
  const SDVariable terms = m.data({80'000});
  return m.computing({form == Form::Natural ? m.sd.scatterSub(table, places, terms)
                                            : m.sd.scatterAdd(table, places, -terms)});
}

/// Each of 2,000 points' squared distance to the nearest of 64 centres.
Steps nearestCentres(Form form) {
  Model m;
  const SameDiff& sd = m.sd;
  const SDVariable points = m.data({2000, 8});
  const SDVariable centres = m.data({64, 8});
  if (form == Form::ByHand) {
    const SDVariable crossed = points.mmul(sd.transpose(centres));
    return m.computing({(square(centres).sum(1) - 2 * crossed).min(1) + square(points).sum(1)});
  }
  return m.computing(sd.vmap({points}, [&](const Vars& point) {
    return sd.vmap({centres}, [&](const Vars& c) { return square(point[0] - c[0]).sum(); })[0]
        .min();
  }));
}

/// A network that is written for one image, on 32 of them.
Steps imageByImage(Form form) {
  Model m;
  const SameDiff& sd = m.sd;
  const SDVariable first = m.weight({3, 3, 3, 16});
  const SDVariable second = m.weight({3, 3, 16, 32});
  const auto features = [&](V images) {
    const Conv2DConfig same{.pH = 1, .pW = 1, .dataFormat = DataFormat::NHWC};
    const SDVariable pooled =
        sd.cnn().maxPooling2d(relu(sd.cnn().conv2d(images, first, same)),
                              {.kH = 2, .kW = 2, .sH = 2, .sW = 2, .dataFormat = DataFormat::NHWC});
    return relu(sd.cnn().conv2d(pooled, second, same)).mean({1, 2});
  };
  const SDVariable images = m.data({32, 16, 16, 3});
  if (form == Form::ByHand) return m.computing({features(images)});
  return m.computing(sd.vmap({images}, [&](const Vars& image) {
    return sd.squeeze(features(sd.expandDims(image[0], 0)), 0);
  }));
}

/// The gradients of 16 small networks on one batch.
Steps ensemble(Form form) {
  Model m;
  const SameDiff& sd = m.sd;
  const Vars weights = {m.data({16, 8, 64}, 0.3), m.data({16, 64, 64}, 0.1),
                        m.data({16, 64, 1}, 0.1)};
  const SDVariable x = m.data({128, 8});
  const SDVariable y = m.data({128, 1});
  const auto gradients = [&](const Vars& w) {
    return sd.gradients(square(tanh(tanh(x.mmul(w[0])).mmul(w[1])).mmul(w[2]) - y).sum(), w);
  };
  return m.computing(form == Form::Natural ? sd.vmap(weights, gradients) : gradients(weights));
}

/// 256 trajectories of Lorenz's system, and the gradient of where they end by where they start.
Steps trajectories(Form form) {
  Model m;
  const SameDiff& sd = m.sd;
  const SDVariable starts = m.data({256, 3});
  const SDVariable lengths = m.data({100}, 0.001) + 0.003;
  const auto advanced = [](const Vars& s, V dt) -> Vars {
    return {s[0] + dt * (10 * (s[1] - s[0])), s[1] + dt * (s[0] * (28 - s[2]) - s[1]),
            s[2] + dt * (s[0] * s[1] - 2.5 * s[2])};
  };
  const auto endOf = [&](const Vars& start) {
    return sd
        .scan(start, {lengths},
              [&](const Vars& s, const Vars& dt) {
                if (form == Form::ByHand) return ScanResult{advanced(s, dt[0])};
                return ScanResult{{sd.stack(0, advanced(sd.unstack(s[0], 0, 3), dt[0]))}};
              })
        .carry;
  };
  const SDVariable ends = form == Form::Natural ? sd.vmap({starts}, endOf)[0]
                                                : sd.stack(1, endOf(sd.unstack(starts, 1, 3)));
  return m.computing({ends, sd.gradients(square(ends).sum(), {starts})[0]});
}

/// The normals of a torus at 10,000 points, as the gradient of its signed distance.
Steps normals(Form form) {
  Model m;
  const SameDiff& sd = m.sd;
  const SDVariable points = m.data({10'000, 3});
  const auto distance = [](const Vars& p) {
    return sqrt(square(sqrt(square(p[0]) + square(p[1])) - 0.5) + square(p[2])) - 0.2;
  };
  if (form == Form::ByHand) {
    const Vars parts = sd.unstack(points, 1, 3);
    return m.computing({sd.stack(1, sd.gradients(distance(parts), parts))});
  }
  return m.computing(sd.vmap(
      {points}, [&](const Vars& p) { return sd.gradients(distance(sd.unstack(p[0], 0, 3)), p); }));
}

/// A step of SGD through 512 rows of a table of a million. By hand, the table has only 10,000.
Steps largeTable(Form form) {
  constexpr int64_t kBatch = 512;
  constexpr int64_t kStride = 611'953;  // A prime, so that no row comes twice until all have come.
  const int64_t rows = form == Form::Natural ? 1'000'000 : 10'000;
  Model m;
  const SDVariable picks = m.sd.placeHolder(DataType::INT64, {kBatch});
  const SDVariable targets = m.data({kBatch, 32});
  const SDVariable loss = square(m.sd.gather(m.zeros({rows, 32}), picks, 0) - targets).sum();
  std::vector<Feeds> batches(1024, m.feeds);
  for (int64_t first = 0; Feeds& batch : batches) {
    batch.set(picks, tabulated({kBatch}, DataType::INT64,
                               [&](int64_t i) { return (first + i) * kStride % rows; }));
    first += kBatch;
  }
  batches[4] = batches[0];  // So that the check sees the table change.
  return m.training(loss, Sgd(0.1), batches);
}

Workload bothForms(const std::string& name, Steps (*build)(Form)) {
  return {name, [=] { return build(Form::Natural); }, [=] { return build(Form::ByHand); }};
}

}  // namespace

Workloads naturalForms() {
  return {
      bothForms("tall_jacobian", tallJacobian),  bothForms("many_hessians", manyHessians),
      bothForms("cart_poles", cartPoles),        bothForms("determinants", determinants),
      bothForms("scatter_sub", scatterSub),      bothForms("nearest_centres", nearestCentres),
      bothForms("image_by_image", imageByImage), bothForms("ensemble", ensemble),
      bothForms("trajectories", trajectories),   bothForms("normals", normals),
      bothForms("large_table", largeTable),
  };
}

}  // namespace bench
