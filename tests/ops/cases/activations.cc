#include "tests/ops/harness/entry.h"

namespace tapeless::testing {
namespace {

// clang-format off
const Family kActivations("activations", {
    ENTRY("nn.relu", sd.nn().relu(x)),
    ENTRY("nn.relu/cutoff", sd.nn().relu(x, c.num("cutoff"))),
    ENTRY("nn.sigmoid", sd.nn().sigmoid(x)),
    ENTRY("nn.tanh", sd.nn().tanh(x)),
    ENTRY("nn.softmax", sd.nn().softmax(x, c.integer("axis"))),
    ENTRY("nn.logSoftmax", sd.nn().logSoftmax(x, c.integer("axis"))),
    ENTRY("nn.linear", sd.nn().linear(x, y, z)),
    ENTRY("nn.relu6", sd.nn().relu6(x)),
    ENTRY("nn.cReLU", sd.nn().cReLU(x)),
    ENTRY("nn.elu", sd.nn().elu(x)),
    ENTRY("nn.selu", sd.nn().selu(x)),
    ENTRY("nn.logSigmoid", sd.nn().logSigmoid(x)),
    ENTRY("nn.hardSigmoid", sd.nn().hardSigmoid(x)),
    ENTRY("nn.hardTanh", sd.nn().hardTanh(x)),
    ENTRY("nn.softplus", sd.nn().softplus(x)),
    ENTRY("nn.softsign", sd.nn().softsign(x)),
    ENTRY("nn.swish", sd.nn().swish(x)),
    ENTRY("nn.gelu", sd.nn().gelu(x)),
    ENTRY("nn.tanhGelu", sd.nn().tanhGelu(x)),
    ENTRY("nn.leakyRelu", sd.nn().leakyRelu(x, c.real("alpha"))),
    ENTRY("nn.prelu", sd.nn().prelu(x, y, c.ints("shared"))),
    ENTRY("nn.reluLayer", sd.nn().reluLayer(x, y, z)),
    ENTRY("nn.biasAdd", sd.nn().biasAdd(x, y, c.flag("nchw"))),
    ENTRY("nn.dropout", sd.nn().dropout(x, DropRate{c.real("p")})),
});
// clang-format on

}  // namespace
}  // namespace tapeless::testing
