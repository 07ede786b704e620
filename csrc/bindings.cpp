// The Python module. It checks every shape, so that no call can read or write out of bounds.
#include "bindings.h"

#include <string>

#include "bins.h"
#include "detections.h"
#include "levels.h"
#include "matching.h"
#include "pose.h"
#include "sectors.h"
#include "smoothing.h"
#include "view.h"

namespace gazesdk {
namespace {

constexpr py::ssize_t kMaxSide = 1 << 16;
constexpr py::ssize_t kDetectionValues = std::tuple_size_v<Detection>;

Color color_named(const std::string& name) {
  if (name == "gray") return Color::kGray;
  if (name == "bgr") return Color::kBgr;
  if (name == "rgb") return Color::kRgb;
  throw py::value_error("unknown colour order " + name);
}

SquarePicture square_of(const Array<float>& array, const char* name) {
  require_shape(array, {1, kAny, kAny}, name);
  require_shape(array, {1, array.shape(1), array.shape(1)}, name);
  return {array.data(), static_cast<int>(array.shape(1))};
}

Shape shape_of(const InputFormat& format) {
  return {format.planes(), format.picture.height, format.plane_width()};
}

Plane plane_of(const py::array& pixels) {
  if (pixels.ndim() < 2 || pixels.size() == 0 || pixels.shape(0) > kMaxSide || pixels.shape(1) > kMaxSide) {
    throw py::value_error("a frame must have rows and columns, from 1 to 65536 of each");
  }
  return {static_cast<const uint8_t*>(pixels.data()), pixels.strides(0), pixels.strides(1)};
}

Frame gray_frame(const py::array& pixels) {
  const Plane plane = plane_of(pixels);
  return {static_cast<int>(pixels.shape(1)), static_cast<int>(pixels.shape(0)), Color::kGray, {plane}};
}

HeldFrame hold_frame(const py::array_t<uint8_t>& pixels, const std::string& color) {
  Frame frame = gray_frame(pixels);
  const Color order = color_named(color);
  if (pixels.ndim() > 2 && pixels.shape(2) > 1) {
    require_shape(pixels, {kAny, kAny, pixels.shape(2) == 4 ? 4 : 3}, "pixels");
    frame.color = order;
    frame.channel_stride = pixels.strides(2);
  }
  return {pixels, frame};
}

HeldFrame hold_deep_frame(const py::array_t<uint16_t>& pixels, int bits) {
  if (bits < 9 || bits > 16) throw py::value_error("a deep frame has 9 to 16 bits");
  Frame frame = gray_frame(pixels);
  frame.white = (1 << bits) - 1;
  return {pixels, frame};
}

HeldFrame hold_yuv_frame(const py::array_t<uint8_t>& y, const py::array_t<uint8_t>& u,
                         const py::array_t<uint8_t>& v) {
  Frame frame = gray_frame(y);
  frame.color = Color::kYuv;
  frame.planes = {plane_of(y), plane_of(u), plane_of(v)};
  const int halved_columns = u.shape(1) < frame.width, halved_rows = u.shape(0) < frame.height;
  frame.chroma_shift = {halved_columns, halved_rows};
  const Shape chroma{(frame.height + halved_rows) >> halved_rows,
                     (frame.width + halved_columns) >> halved_columns};
  require_shape(u, chroma, "u");
  require_shape(v, chroma, "v");
  return {py::make_tuple(y, u, v), frame};
}

void bind_pixels(py::module_& module) {
  py::class_<HeldFrame>(module, "Frame")
      .def(py::init(&hold_frame), "pixels"_a.noconvert(), "color"_a = "bgr")
      .def_static("deep", &hold_deep_frame, "pixels"_a.noconvert(), "bits"_a)
      .def_static("yuv", &hold_yuv_frame, "y"_a.noconvert(), "u"_a.noconvert(), "v"_a.noconvert())
      .def_property_readonly(
          "size", [](const HeldFrame& held) { return std::pair{held.frame.width, held.frame.height}; })
      .def_property_readonly("width", [](const HeldFrame& held) { return held.frame.width; })
      .def_property_readonly("height", [](const HeldFrame& held) { return held.frame.height; });

  py::class_<InputFormat>(module, "Cropper")
      .def(py::init([](int width, int height, const std::string& color, std::array<float, 3> mean,
                       std::array<float, 3> deviation, std::optional<float> fill, bool precise,
                       bool auto_exposure, bool halves, std::optional<float> noise_floor) {
             if (width < 1 || height < 1) throw py::value_error("a crop must be at least one pixel");
             if (halves && (width % 2 || color != "gray")) {
               throw py::value_error("only a grey crop of even width has halves");
             }
             const TensorFormat picture{width, height, color_named(color), mean, deviation, fill, precise};
             return InputFormat{picture, auto_exposure, halves, noise_floor};
           }),
           "width"_a, "height"_a, "color"_a, "mean"_a = std::array<float, 3>{0, 0, 0},
           "deviation"_a = std::array<float, 3>{1, 1, 1}, "fill"_a = py::none(), "precise"_a = false,
           "auto_exposure"_a = false, "halves"_a = false, "noise_floor"_a = py::none())
      .def(
          "crop",
          [](const InputFormat& format, const HeldFrame& held, const Array<double>& to_frame,
             py::array_t<float, py::array::c_style> tensor) {
            require_shape(tensor, shape_of(format), "tensor");
            const Mat3 transform = transform_of(to_frame);
            float* out = tensor.mutable_data();
            without_gil([&] { cut(held.frame, transform, format, out); });
          },
          "frame"_a, "to_frame"_a, "tensor"_a.noconvert())
      .def(
          "cut",
          [](const InputFormat& format, const HeldFrame& held, const Array<double>& to_frame) {
            Array<float> tensor(shape_of(format));
            cut(held.frame, transform_of(to_frame), format, tensor.mutable_data());
            return tensor;
          },
          "frame"_a, "to_frame"_a)
      .def(
          "prepare",
          [](const InputFormat& format, const Array<float>& picture) {
            const TensorFormat& plain = format.picture;
            require_shape(picture, {plain.channels(), plain.height, plain.width}, "picture");
            Array<float> tensor(shape_of(format), picture.data());
            prepare(format, tensor.mutable_data());
            return tensor;
          },
          "picture"_a);
  module.def(
      "match_template",
      [](const Array<float>& patch, const Array<float>& picture, double flat, double pull) {
        const SquarePicture wanted = square_of(patch, "patch"), seen = square_of(picture, "picture");
        if (wanted.side < 1 || wanted.side > seen.side)
          throw py::value_error("the patch must fit the picture");
        return match_template(wanted, seen, flat, pull);
      },
      "patch"_a, "picture"_a, "flat"_a, "pull"_a);
}

void bind_decoding(py::module_& module) {
  module.def(
      "decode_detections",
      [](const Array<float>& offsets, const Array<float>& logits, const Array<float>& anchors,
         const Array<double>& to_frame, float threshold) {
        require_shape(logits, {kAny}, "logits");
        require_shape(offsets, {logits.size(), kAnchorValues}, "offsets");
        require_shape(anchors, {logits.size(), 2}, "anchors");
        const Mat3 transform = transform_of(to_frame);
        const size_t count = logits.size();
        return to_array(without_gil([&] {
          return decode_detections(offsets.data(), logits.data(), anchors.data(), count, transform,
                                   threshold);
        }));
      },
      "offsets"_a, "logits"_a, "anchors"_a, "to_frame"_a, "threshold"_a);
  module.def(
      "suppress",
      [](const Array<float>& detections, float max_iou) {
        require_shape(detections, {kAny, kDetectionValues}, "detections");
        std::vector<Detection> rows(detections.shape(0));
        std::copy_n(detections.data(), detections.size(), reinterpret_cast<float*>(rows.data()));
        return to_array(without_gil([&] { return suppress(std::move(rows), max_iou); }));
      },
      "detections"_a, "max_iou"_a);
  module.def(
      "iou", [](std::array<float, 4> a, std::array<float, 4> b) { return iou(a.data(), b.data()); }, "a"_a,
      "b"_a);
  module.def(
      "decode_bins",
      [](const Array<float>& logits, double width, double offset) {
        require_shape(logits, {kAny}, "logits");
        if (logits.size() == 0) throw py::value_error("there must be at least one bin");
        return decode_bins(logits.data(), logits.size(), width, offset);
      },
      "logits"_a, "width"_a, "offset"_a);

  py::class_<OneEuroFilter>(module, "OneEuroFilter")
      .def(py::init<double, double, double>(), "rest_hz"_a, "hz_per_speed"_a, "speed_hz"_a)
      .def("update", &OneEuroFilter::update, "value"_a, "seconds"_a);
}

void bind_keypoints(py::module_& module) {
  module.def(
      "place_keypoints",
      [](const Array<float>& keypoints, const Array<double>& to_frame) {
        return to_array(place_keypoints(keypoints_of(keypoints), transform_of(to_frame)));
      },
      "keypoints"_a, "to_frame"_a);
  module.def(
      "mesh_to_keypoints",
      [](const Array<float>& mesh, const Array<double>& to_frame) {
        require_shape(mesh, {kMeshVertices, 3}, "mesh");
        return to_array(mesh_to_keypoints(mesh.data(), transform_of(to_frame)));
      },
      "mesh"_a, "to_frame"_a);
  module.def(
      "bounding_box", [](const Array<float>& keypoints) { return box_of(keypoints_of(keypoints)); },
      "keypoints"_a);
  module.def(
      "head_box",
      [](const Array<float>& keypoints) { return std::tuple_cat(head_box(keypoints_of(keypoints))); },
      "keypoints"_a);
  module.def(
      "head_shape",
      [](const Array<float>& points) {
        require_shape(points, {kKeypoints, 2}, "keypoints");
        return to_array(head_shape(points.data()));
      },
      "keypoints"_a);
  module.def(
      "normalise_keypoints",
      [](const Array<float>& points) -> std::optional<Array<float>> {
        require_shape(points, {kKeypoints, 2}, "keypoints");
        Array<float> normalised({kKeypoints, 3});
        if (!normalise_keypoints(points.data(), normalised.mutable_data())) return std::nullopt;
        return normalised;
      },
      "keypoints"_a);
}

void bind_geometry(py::module_& module) {
  py::class_<View>(module, "View")
      .def_property_readonly("to_camera", [](const View& view) { return to_array(view.to_camera); })
      .def_property_readonly("unstretch", [](const View& view) { return to_array(view.unstretch); })
      .def_readonly("pixels_per_radian", &View::pixels_per_radian)
      .def(
          "vector_of",
          [](const View& view, double yaw, double pitch) { return to_array(view.vector_of(yaw, pitch)); },
          "yaw"_a, "pitch"_a)
      .def("angles_along", &View::angles_along, "vector"_a);
  py::class_<Lens>(module, "Lens")
      .def(py::init<double, double, double, double, std::array<double, 8>, bool, bool>(), "fx"_a, "fy"_a,
           "cx"_a, "cy"_a, "distortion"_a, "measured"_a, "fisheye"_a = false)
      .def("view_at", &view_at, "x"_a, "y"_a);
  py::class_<Pose>(module, "Pose")
      .def_readonly("yaw", &Pose::yaw)
      .def_readonly("pitch", &Pose::pitch)
      .def_readonly("roll", &Pose::roll)
      .def_readonly("view", &Pose::view)
      .def_readonly("between_eyes", &Pose::between_eyes)
      .def_readonly("eye_distance", &Pose::eye_distance)
      .def_readonly("eye_slope", &Pose::eye_slope)
      .def_property_readonly("origin", [](const Pose& pose) { return to_array(pose.origin); });
  module.def(
      "head_pose",
      [](const Array<float>& keypoints, const Array<float>& axes, const Lens& lens) {
        return head_pose(keypoints_of(keypoints), from_array<Keypoints>(axes, "axes"), lens);
      },
      "keypoints"_a, "axes"_a, "lens"_a);
  module.def(
      "eye_crop",
      [](const Pose& pose, int width, int height, double span) {
        return to_array(eye_crop(pose, width, height, span));
      },
      "pose"_a, "width"_a, "height"_a, "span"_a);
  module.def(
      "face_crop",
      [](const Array<float>& keypoints, int size, double span, double lift) {
        return to_array(face_crop(keypoints_of(keypoints), size, span, lift));
      },
      "keypoints"_a, "size"_a, "span"_a, "lift"_a);
  module.def(
      "turned_crop",
      [](double x, double y, double scale, double degrees, int width, int height) {
        return to_array(turned_crop(x, y, scale, degrees, width, height));
      },
      "x"_a, "y"_a, "scale"_a, "degrees"_a, "width"_a, "height"_a);
  module.def("sector_of", &sector_of, "yaw"_a, "pitch"_a);
  module.def("upright_angles", &upright_angles, "yaw"_a, "pitch"_a, "degrees"_a);
}

}  // namespace
}  // namespace gazesdk

PYBIND11_MODULE(_core, module) {
  gazesdk::bind_pixels(module);
  gazesdk::bind_decoding(module);
  gazesdk::bind_keypoints(module);
  gazesdk::bind_geometry(module);
  gazesdk::bind_measuring(module);
}
