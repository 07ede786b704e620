// A network of a few small dense layers. A call into a back end would cost more than all its sums.
#pragma once

#include <cstddef>
#include <vector>

namespace gazesdk {

struct Layer {
  size_t inputs, outputs;
  std::vector<float> weights;  // a row for each input, then a row of biases
};

// ReLU lies between the layers, and none after the last.
struct Perceptron {
  std::vector<Layer> layers;

  std::vector<float> run(const float* inputs) const;
};

}  // namespace gazesdk
