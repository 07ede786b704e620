#include "perceptron.h"

#include "dispatch.h"

namespace gazesdk {

namespace {

GAZESDK_FOR_EACH_CPU
std::vector<float> through(const std::vector<Layer>& layers, const float* inputs) {
  std::vector<float> values(inputs, inputs + layers.front().inputs);
  for (const Layer& layer : layers) {
    std::vector<float> sums(layer.weights.end() - layer.outputs, layer.weights.end());
    for (size_t i = 0; i < layer.inputs; ++i) {
      const float value = values[i];
      if (value <= 0 && &layer != &layers.front()) continue;
      const float* row = layer.weights.data() + i * layer.outputs;
      for (size_t j = 0; j < layer.outputs; ++j) sums[j] += value * row[j];
    }
    values = std::move(sums);
  }
  return values;
}

}  // namespace

std::vector<float> Perceptron::run(const float* inputs) const { return through(layers, inputs); }

}  // namespace gazesdk
