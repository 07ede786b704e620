// The steps that measure a tracked face on every frame. Each is one call, since after a pause between frames
// Python's own work costs several times what it does in a loop.
#include <pybind11/functional.h>

#include "bindings.h"
#include "convnet.h"
#include "face_filter.h"
#include "thumbnails.h"

namespace gazesdk {
namespace {

using Buffer = py::array_t<float, py::array::c_style>;
using AxisFields = std::tuple<std::string, size_t, size_t, double, double>;

// It owns the buffers. They are dropped before `network.run`, which may have to be the last to hold them.
struct HeldNetwork {
  Network network;
  Buffer inputs;
  std::map<std::string, Buffer> outputs;

  Output output(const std::string& name, size_t least_size) const {
    const auto found = outputs.find(name);
    if (found == outputs.end()) throw py::value_error("the network has no output " + name);
    const Buffer& rows = found->second;
    if (rows.ndim() < 1 || static_cast<size_t>(rows.shape(0)) != network.slots ||
        rows.size() / network.slots < least_size) {
      throw py::value_error("the output " + name + " is too small");
    }
    return {rows.data(), rows.size() / network.slots};
  }

  Axis axis(const AxisFields& fields) const {
    const auto& [name, first, count, width, offset] = fields;
    if (count < 1 || first + count < first) throw py::value_error("an axis needs at least one value");
    return {output(name, first + count), first, count, width, offset};
  }
};

// It is its own `run`, which the core then calls with no Python in between.
struct HeldConvNet {
  ConvNet network;
  Buffer inputs, answers;

  void run() { network.run(inputs.data(), answers.mutable_data()); }
};

using LayerFields = std::tuple<Array<uint16_t>, Array<float>, int, int, std::string>;

std::vector<Convolution> layers_of(const std::vector<LayerFields>& given) {
  static const std::map<std::string, Activation> kNamed{{"none", Activation::kNone},
                                                        {"relu", Activation::kRelu},
                                                        {"exp", Activation::kExp},
                                                        {"gated", Activation::kGated},
                                                        {"binned", Activation::kBinned}};
  std::vector<Convolution> layers;
  for (const auto& [weights, bias, stride, padding, activation] : given) {
    require_shape(bias, {kAny}, "a bias");
    require_shape(weights, {bias.size(), kAny, kAny, kAny}, "a layer's weights");
    if (!kNamed.count(activation)) throw py::value_error("unknown activation " + activation);
    const auto side = [&weights = weights](int axis) {
      return static_cast<int>(std::min<py::ssize_t>(weights.shape(axis), INT_MAX));
    };
    layers.push_back({weights.data(), bias.data(), side(0), side(1), side(2), side(3), stride, padding,
                      kNamed.at(activation)});
  }
  return layers;
}

HeldConvNet hold_convnet(std::array<int, 3> planes, const std::vector<LayerFields>& trunk,
                         const std::vector<LayerFields>& heads, int max_lanes) {
  const auto [count, height, width] = planes;
  ConvNet network({count, height, width, 1}, layers_of(trunk), layers_of(heads), max_lanes);
  Buffer inputs({1, count, height, width}), answers(network.output_size());
  std::fill_n(inputs.mutable_data(), inputs.size(), 0.0f);
  std::fill_n(answers.mutable_data(), answers.size(), 0.0f);
  return {std::move(network), inputs, answers};
}

template <typename Step>
struct WithBuffers : Step {
  HeldNetwork held;
};

HeldNetwork hold_network(const InputFormat& format, Buffer inputs, std::map<std::string, Buffer> outputs,
                         const py::function& run, std::function<void(double)> on_cut) {
  require_shape(inputs, {kAny, format.planes(), format.picture.height, format.plane_width()}, "inputs");
  if (inputs.size() == 0) throw py::value_error("there must be room for one input");
  HeldConvNet* own = py::isinstance<HeldConvNet>(run) ? run.cast<HeldConvNet*>() : nullptr;
  const auto call = [run, own](size_t count) {
    if (own) return own->run();
    py::gil_scoped_acquire held;
    run(count);
  };
  return {
      {format, inputs.mutable_data(), static_cast<size_t>(inputs.shape(0)), call, on_cut}, inputs, outputs};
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

Thumbnail thumbnail_of(const Array<float>& array) { return from_array<Thumbnail>(array, "a thumbnail"); }

void bind_thumbnails(py::module_& module) {
  module.attr("THUMBNAIL_SIDE") = kThumbnailSide;
  module.def(
      "thumbnail",
      [](const HeldFrame& held, const Array<double>& to_frame) {
        return to_array(thumbnail(held.frame, transform_of(to_frame)));
      },
      "frame"_a, "to_frame"_a);
  module.def(
      "face_thumbnail",
      [](const HeldFrame& held, const Landmarks& face) {
        return to_array(face_thumbnail(held.frame, face.keypoints));
      },
      "frame"_a, "face"_a);
  module.def(
      "correlation",
      [](const Array<float>& first, const Array<float>& second) {
        return correlation(thumbnail_of(first), thumbnail_of(second));
      },
      "first"_a, "second"_a);
}

void bind_landmarks(py::module_& module) {
  py::class_<Landmarks>(module, "Landmarks")
      .def_property_readonly("keypoints", [](const Landmarks& face) { return to_array(face.keypoints); })
      .def_property_readonly("box", [](const Landmarks& face) { return box_of(face.keypoints); })
      .def_property_readonly("lip_gap", [](const Landmarks& face) { return lip_gap(face.keypoints); })
      .def_readonly("pose", &Landmarks::pose)
      .def_readonly("presence", &Landmarks::presence)
      .def_readonly("mouth", &Landmarks::mouth)
      .def(
          "turn_from",
          [](const Landmarks& face, double yaw, double pitch) {
            return std::hypot(face.pose.yaw - yaw, face.pose.pitch - pitch);
          },
          "yaw"_a, "pitch"_a)
      .def_property_readonly("eye_distance", [](const Landmarks& face) { return face.pose.eye_distance; })
      .def(
          "ray",
          [](const Landmarks& face, double yaw, double pitch) {
            return py::make_tuple(to_array(face.pose.view.vector_of(yaw, pitch)), to_array(face.pose.origin));
          },
          "yaw"_a, "pitch"_a);
  module.def(
      "landmarks_of",
      [](const Array<float>& keypoints, const Array<float>& axes, const Lens& lens, double presence,
         double mouth) {
        return landmarks_of(keypoints_of(keypoints), from_array<Keypoints>(axes, "axes"), lens, presence,
                            mouth);
      },
      "keypoints"_a, "axes"_a, "lens"_a, "presence"_a, "mouth"_a);
}

void bind_following(py::module_& module) {
  py::class_<WithBuffers<Follower>>(module, "Follower")
      .def(py::init([](const HeldNetwork& held, double span, const Array<float>& axes) {
             return WithBuffers<Follower>{
                 {held.network, held.output("keypoints", 3 * kKeypoints), held.output("presence", 1),
                  held.output("mouth", 1), span, from_array<Keypoints>(axes, "axes")},
                 held};
           }),
           "network"_a, "span"_a, "axes"_a)
      .def(
          "estimate",
          [](const WithBuffers<Follower>& follower, const HeldFrame& held, const Landmarks& near) {
            const Estimate found = without_gil([&] { return follower.estimate(held.frame, near); });
            return py::make_tuple(to_array(found.to_frame), to_array(found.keypoints), found.logit,
                                  found.mouth);
          },
          "frame"_a, "near"_a)
      .def(
          "follow",
          [](const WithBuffers<Follower>& follower, const HeldFrame& held, const Lens& lens,
             const Landmarks& near, const Array<float>& thumbnail, const Array<float>& offset) {
            const Thumbnail before = thumbnail_of(thumbnail);
            const Keypoints shifts = keypoints_of(offset);
            const Followed found =
                without_gil([&] { return follower.follow(held.frame, lens, near, before, shifts); });
            return py::make_tuple(found.landmarks, found.logit, found.similarity, to_array(found.thumbnail));
          },
          "frame"_a, "lens"_a, "near"_a, "thumbnail"_a, "offset"_a);
}

void bind_eyes(py::module_& module) {
  module.attr("MIN_VISIBILITY") = kMinVisibility;
  module.attr("SHUT") = kShut;
  py::class_<WithBuffers<EyeReader>>(module, "EyeReader")
      .def(py::init([](const HeldNetwork& held, double span, const AxisFields& yaw, const AxisFields& pitch) {
             return WithBuffers<EyeReader>{{held.network, held.axis(yaw), held.axis(pitch),
                                            held.output("eyes", 8), held.output("sigma", 1), span},
                                           held};
           }),
           "network"_a, "span"_a, "yaw"_a, "pitch"_a)
      .def(
          "read",
          [](const WithBuffers<EyeReader>& reader, const HeldFrame& held, const py::tuple& faces,
             double least_for_state, double least_for_gaze) {
            std::vector<const Landmarks*> known;  // the tuple keeps them alive
            for (const py::handle face : faces) known.push_back(face.cast<const Landmarks*>());
            py::list rows;
            for (const EyeReading& eyes : without_gil(
                     [&] { return reader.read(held.frame, known, least_for_state, least_for_gaze); })) {
              rows.append(
                  py::make_tuple(eyes.left, eyes.right, eyes.closed, eyes.pupils, eyes.gaze, eyes.is_clear));
            }
            return rows;
          },
          "frame"_a, "faces"_a, "least_for_state"_a, "least_for_gaze"_a);
}

void bind_filter(py::module_& module) {
  module.attr("BLIND_SIGMA") = kBlindSigma;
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
  py::class_<FaceFilter>(module, "FaceFilter")
      .def(py::init())
      .def(
          "update",
          [](FaceFilter& filter, const Perceptron& viewing, const Landmarks& face,
             std::optional<Pupils> pupils, std::optional<Gaze> gaze, bool from_eyes,
             std::optional<Gaze> low_resolution_gaze, std::optional<std::tuple<Vec3, double, bool>> head,
             std::optional<double> seconds) {
            if (viewing.layers.front().inputs != sizeof(HeadShape) / sizeof(float) ||
                viewing.layers.back().outputs != 3) {
              throw py::value_error("the viewing network must take a head's shape, and give a direction");
            }
            Readings readings{face, pupils, gaze, from_eyes, low_resolution_gaze, {}};
            if (head) readings.head = {std::get<0>(*head), std::get<1>(*head), std::get<2>(*head)};
            const Directions found = filter.update(readings, viewing, seconds);
            return py::make_tuple(to_array(found.keypoints), found.head, found.gaze, found.viewing,
                                  found.is_square);
          },
          "viewing"_a, "face"_a, "pupils"_a, "gaze"_a, "from_eyes"_a, "low_resolution_gaze"_a, "head"_a,
          "seconds"_a);
}

}  // namespace

void bind_measuring(py::module_& module) {
  py::class_<HeldConvNet>(module, "ConvNet")
      .def(py::init(&hold_convnet), "planes"_a, "trunk"_a, "heads"_a, "max_lanes"_a = 16)
      .def_readonly("inputs", &HeldConvNet::inputs)
      .def_readonly("answers", &HeldConvNet::answers)
      .def("__call__", [](HeldConvNet& held, size_t) { without_gil([&] { held.run(); }); }, "count"_a);
  py::class_<HeldNetwork>(module, "Network")
      .def(py::init(&hold_network), "cropper"_a, "inputs"_a.noconvert(), "outputs"_a.noconvert(), "run"_a,
           "on_cut"_a = py::none());
  bind_landmarks(module);
  bind_thumbnails(module);
  bind_following(module);
  bind_eyes(module);
  bind_filter(module);
}

}  // namespace gazesdk
