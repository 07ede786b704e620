#include "pose.h"

#include <algorithm>

namespace gazesdk {
namespace {

constexpr int kFirstEye = 68, kSecondEye = 69;
constexpr double kEyeDistanceMm = 63;  // the adult mean
constexpr int kPolarSteps = 12;

Vec3 widened(const std::array<float, 3>& point) { return {point[0], point[1], point[2]}; }

// The rotation nearest to `m`, by Newton's iteration for the polar decomposition.
std::optional<Mat3> nearest_rotation(Mat3 m) {
  for (int step = 0; step < kPolarSteps; ++step) {
    const double volume = determinant(m);
    if (!(volume > 0 && std::isfinite(volume))) return std::nullopt;
    const double scale = std::cbrt(volume);
    const Mat3 dual = transposed(inverted(m));
    for (int row = 0; row < 3; ++row) m[row] = 0.5 / scale * m[row] + 0.5 * scale * dual[row];
  }
  return m;
}

}  // namespace

std::optional<Pose> head_pose(const Keypoints& keypoints, const Keypoints& axes, const Lens& lens) {
  const Vec3 first_eye = widened(keypoints[kFirstEye]), second_eye = widened(keypoints[kSecondEye]);
  const Vec3 middle = 0.5 * (first_eye + second_eye);
  const View view = view_at(lens, middle[0], middle[1]);

  Mat3 sums{};
  for (int k = 0; k < kKeypoints; ++k) {
    const Vec3 point = view.unstretch * (widened(keypoints[k]) - middle), weight = widened(axes[k]);
    sums = {sums[0] + point[0] * weight, sums[1] - point[1] * weight, sums[2] - point[2] * weight};
  }
  const std::optional<Mat3> rotation = nearest_rotation(sums);
  const Vec3 eye_line = view.unstretch * (second_eye - first_eye);
  const double eye_distance = length(eye_line);
  if (!rotation || !(eye_distance > 0 && std::isfinite(eye_distance + view.pixels_per_radian)))
    return std::nullopt;

  const auto [right, up, forward] = transposed(*rotation);
  const auto [yaw, pitch] = angles_of(forward);
  const double roll = std::atan2(-right[1], up[1]) / kDegree;
  const double range = kEyeDistanceMm * view.pixels_per_radian / eye_distance;
  const double slope = std::atan2(eye_line[1], eye_line[0]) / kDegree;
  return Pose{yaw,
              pitch,
              roll,
              view,
              {middle[0], middle[1]},
              eye_distance,
              slope,
              range * transposed(view.to_camera)[2]};
}

Mat3 turned_crop(double x, double y, double scale, double degrees, int width, int height) {
  const double c = scale * std::cos(degrees * kDegree), s = scale * std::sin(degrees * kDegree);
  return {{{c, -s, x - (c * width - s * height) / 2}, {s, c, y - (s * width + c * height) / 2}, {0, 0, 1}}};
}

Mat3 eye_crop(const Pose& pose, int width, int height, double span) {
  Mat3 to_frame = inverted(pose.view.unstretch);
  to_frame[0][2] = pose.between_eyes[0];
  to_frame[1][2] = pose.between_eyes[1];
  return to_frame * turned_crop(0, 0, span * pose.eye_distance / width, pose.eye_slope, width, height);
}

Mat3 face_crop(const Keypoints& keypoints, int size, double span, double lift) {
  const Vec3 eye_line = widened(keypoints[kSecondEye]) - widened(keypoints[kFirstEye]);
  const double degrees = std::atan2(eye_line[1], eye_line[0]) / kDegree;
  const Mat3 to_frame = turned_crop(0, 0, 1, degrees, 0, 0), to_level = transposed(to_frame);
  Keypoints level;
  for (int k = 0; k < kKeypoints; ++k) {
    const auto [x, y] = project(to_level, keypoints[k][0], keypoints[k][1]);
    level[k] = {static_cast<float>(x), static_cast<float>(y), 0};
  }
  const auto [x0, y0, x1, y1] = bounding_box(level);
  const double top = y0 - lift * (y1 - y0);
  const auto [x, y] = project(to_frame, (x0 + x1) / 2, (top + y1) / 2);
  return turned_crop(x, y, span * std::max<double>(x1 - x0, y1 - top) / size, degrees, size, size);
}

Vec2 upright_angles(double yaw, double pitch, double degrees) {
  // With y up, a clockwise turn is a negative angle.
  return angles_of(turned_crop(0, 0, 1, -degrees, 0, 0) * direction_of(yaw, pitch));
}

}  // namespace gazesdk
