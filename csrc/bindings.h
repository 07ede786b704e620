// What the binding files share. Only they know Python.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cstring>

#include "crop.h"
#include "keypoints.h"

namespace py = pybind11;
using namespace py::literals;

namespace gazesdk {

template <typename T>
using Array =
    py::array_t<T, py::array::c_style | py::array::forcecast | py::detail::npy_api::NPY_ARRAY_ALIGNED_>;
using Shape = std::vector<py::ssize_t>;

constexpr py::ssize_t kAny = -1;

inline void require_shape(const py::array& array, const Shape& shape, const char* name) {
  const auto fits = [](py::ssize_t wanted, py::ssize_t size) { return wanted == kAny || wanted == size; };
  if (std::equal(shape.begin(), shape.end(), array.shape(), array.shape() + array.ndim(), fits)) return;
  throw py::value_error(
      py::str("{} must have shape {}, not {}").format(name, py::tuple(py::cast(shape)), array.attr("shape")));
}

// Between arrays and the core's nested std::array types, which have the same layout.
template <typename Fixed, typename T>
Fixed from_array(const Array<T>& array, const char* name) {
  require_shape(array, {std::tuple_size_v<Fixed>, std::tuple_size_v<typename Fixed::value_type>}, name);
  Fixed fixed;
  std::memcpy(&fixed, array.data(), sizeof fixed);
  return fixed;
}

template <typename Rows>
auto to_array(const Rows& rows) {
  using Row = typename Rows::value_type;
  using T = typename Row::value_type;
  // Given the values, the constructor would copy them through a second array.
  Array<T> array({rows.size(), std::tuple_size_v<Row>});
  std::copy_n(reinterpret_cast<const T*>(rows.data()), array.size(), array.mutable_data());
  return array;
}

inline Array<double> to_array(const Vec3& vector) {
  Array<double> array(vector.size());
  std::copy(vector.begin(), vector.end(), array.mutable_data());
  return array;
}

inline Mat3 transform_of(const Array<double>& array) { return from_array<Mat3>(array, "to_frame"); }

inline Keypoints keypoints_of(const Array<float>& array) { return from_array<Keypoints>(array, "keypoints"); }

inline std::tuple<float, float, float, float> box_of(const Keypoints& keypoints) {
  return std::tuple_cat(bounding_box(keypoints));
}

template <typename Work>
auto without_gil(Work work) {
  py::gil_scoped_release released;
  return work();
}

struct HeldFrame {
  py::object pixels;  // keeps the memory alive
  Frame frame;
};

void bind_measuring(py::module_& module);

}  // namespace gazesdk
