#include "keypoints.h"

#include <algorithm>

namespace gazesdk {
namespace {

constexpr int kChin = 8, kNose = 30, kUpperLip = 62, kLowerLip = 66, kFirstEye = 68, kSecondEye = 69;
constexpr int kFirstEar = 0, kSecondEar = 16;  // their mean is near the middle of the skull
// From chin to crown, over the keypoints' root-mean-square distance from their mean.
constexpr double kHeadPerSpread = 3.8;

// Each keypoint lies halfway between two vertices.
// clang-format off
constexpr int kVertexPairs[kKeypoints][2] = {
    // jaw
    {127, 127}, {234, 234}, {93, 132}, {132, 58}, {58, 172}, {136, 136}, {150, 149}, {176, 148}, {152, 152},
    {400, 377}, {379, 378}, {365, 365}, {288, 397}, {361, 288}, {323, 361}, {454, 454}, {356, 356},
    // brows
    {70, 46}, {63, 53}, {105, 52}, {66, 65}, {107, 55}, {336, 285}, {296, 295}, {334, 282}, {293, 283}, {300, 276},
    // nose
    {168, 168}, {6, 197}, {195, 5}, {4, 1}, {98, 98}, {97, 97}, {2, 2}, {326, 326}, {327, 327},
    // eyes
    {33, 33}, {160, 160}, {158, 158}, {133, 133}, {153, 153}, {144, 144},
    {362, 362}, {385, 385}, {387, 387}, {263, 263}, {373, 373}, {380, 380},
    // outer lips
    {61, 61}, {40, 39}, {37, 37}, {0, 0}, {267, 267}, {270, 269}, {291, 291},
    {321, 405}, {314, 314}, {17, 17}, {84, 84}, {91, 181},
    // inner lips
    {78, 78}, {81, 82}, {13, 13}, {311, 312}, {308, 308}, {402, 317}, {14, 14}, {178, 87},
    // the middles of the eyes
    {33, 133}, {362, 263}};
// clang-format on

double distance(const Keypoints& points, int a, int b) {
  return length({points[a][0] - points[b][0], points[a][1] - points[b][1], points[a][2] - points[b][2]});
}

}  // namespace

Keypoints place_keypoints(Keypoints keypoints, const Mat3& to_frame) {
  const double depth_scale = std::sqrt(std::abs(determinant(to_frame)));
  for (auto& [x, y, z] : keypoints) {
    const Vec2 placed = project(to_frame, x, y);
    x = placed[0];
    y = placed[1];
    z *= depth_scale;
  }
  return keypoints;
}

Keypoints mesh_to_keypoints(const float* mesh, const Mat3& to_frame) {
  Keypoints keypoints;
  float mean_depth = 0;
  for (int k = 0; k < kKeypoints; ++k) {
    const float *a = mesh + 3 * kVertexPairs[k][0], *b = mesh + 3 * kVertexPairs[k][1];
    keypoints[k] = {(a[0] + b[0]) / 2, (a[1] + b[1]) / 2, (a[2] + b[2]) / 2};
    mean_depth += keypoints[k][2] / kKeypoints;
  }
  for (auto& point : keypoints) point[2] -= mean_depth;
  return place_keypoints(keypoints, to_frame);
}

std::array<float, 4> bounding_box(const Keypoints& keypoints) {
  std::array<float, 4> box{INFINITY, INFINITY, -INFINITY, -INFINITY};
  for (const auto& [x, y, z] : keypoints) {
    box = {std::min(box[0], x), std::min(box[1], y), std::max(box[2], x), std::max(box[3], y)};
  }
  return box;
}

std::array<double, 4> head_box(const Keypoints& keypoints) {
  Vec3 mean{};
  for (const auto& [x, y, z] : keypoints) mean = mean + 1.0 / kKeypoints * Vec3{x, y, z};
  double variance = 0;
  for (const auto& [x, y, z] : keypoints) {
    const Vec3 away = Vec3{x, y, z} - mean;
    variance += dot(away, away) / kKeypoints;
  }
  const auto &first = keypoints[kFirstEar], &second = keypoints[kSecondEar];
  const double x = (first[0] + second[0]) / 2, y = (first[1] + second[1]) / 2;
  const double half = kHeadPerSpread * std::sqrt(variance) / 2;
  return {x - half, y - half, x + half, y + half};
}

double lip_gap(const Keypoints& keypoints) {
  const double eyes_apart = distance(keypoints, kFirstEye, kSecondEye);
  return eyes_apart > 0 ? distance(keypoints, kUpperLip, kLowerLip) / eyes_apart : 0;
}

HeadShape head_shape(const float* points) {
  HeadShape shape;
  double power = 0;
  for (size_t k = 0; k < shape.size(); ++k) {
    shape[k] = {points[2 * k] - points[2 * kNose], points[2 * k + 1] - points[2 * kNose + 1]};
    power += shape[k][0] * shape[k][0] + shape[k][1] * shape[k][1];
  }
  const float scale = power > 0 ? 1 / std::sqrt(power) : 1;
  for (auto& [x, y] : shape) x *= scale, y *= scale;
  return shape;
}

bool normalise_keypoints(const float* points, float* normalised) {
  const double nose_x = points[2 * kNose], nose_y = points[2 * kNose + 1];
  const double to_chin = std::hypot(points[2 * kChin] - nose_x, points[2 * kChin + 1] - nose_y);
  for (int k = 0; k < kKeypoints; ++k, normalised += 3) {
    normalised[0] = (points[2 * k] - nose_x) / to_chin;
    normalised[1] = (points[2 * k + 1] - nose_y) / to_chin;
    normalised[2] = std::hypot(normalised[0], normalised[1]);
    if (!std::isfinite(normalised[2])) return false;
  }
  return true;
}

}  // namespace gazesdk
