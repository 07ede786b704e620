// What far faces and viewing directions need of the core.
#include "bindings.h"
#include "matching.h"
#include "perceptron.h"

namespace gazesdk {
namespace {

Square square_of(const Array<float>& array, const char* name) {
  require_shape(array, {1, kAny, kAny}, name);
  require_shape(array, {1, array.shape(1), array.shape(1)}, name);
  return {array.data(), static_cast<int>(array.shape(1))};
}

Perceptron perceptron_of(const std::vector<Array<float>>& matrices) {
  if (matrices.empty()) throw py::value_error("there must be at least one layer");
  Perceptron network;
  py::ssize_t rows = kAny;
  for (const Array<float>& matrix : matrices) {
    require_shape(matrix, {rows, kAny}, "a layer");
    if (matrix.size() == 0) throw py::value_error("a layer must not be empty");
    const size_t inputs = matrix.shape(0) - 1, outputs = matrix.shape(1);
    network.layers.push_back({inputs, outputs, {matrix.data(), matrix.data() + matrix.size()}});
    rows = outputs + 1;
  }
  return network;
}

}  // namespace

void bind_long_distance(py::module_& module) {
  module.def(
      "match_template",
      [](const Array<float>& patch, const Array<float>& picture, double flat, double pull) {
        const Square wanted = square_of(patch, "patch"), seen = square_of(picture, "picture");
        if (wanted.side < 1 || wanted.side > seen.side)
          throw py::value_error("the patch must fit the picture");
        return match_template(wanted, seen, flat, pull);
      },
      "patch"_a, "picture"_a, "flat"_a, "pull"_a);
  py::class_<Perceptron>(module, "Perceptron")
      .def(py::init(&perceptron_of), "layers"_a)
      .def(
          "run",
          [](const Perceptron& network, const Array<float>& inputs) {
            if (static_cast<size_t>(inputs.size()) != network.layers.front().inputs) {
              throw py::value_error("the inputs do not fit the first layer");
            }
            return network.run(inputs.data());
          },
          "inputs"_a);
}

}  // namespace gazesdk
