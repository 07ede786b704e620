#include "view.h"

#include <algorithm>

namespace gazesdk {
namespace {

constexpr int kUndistortSteps = 20;
constexpr double kWidestAngle = 89 * kDegree;

Vec3 fisheye_ray(const std::array<double, 8>& k, double seen_x, double seen_y) {
  const double seen = std::hypot(seen_x, seen_y);
  double angle = std::min(seen, kWidestAngle);
  for (int step = 0; step < kUndistortSteps; ++step) {
    const double a2 = angle * angle;
    const double miss = angle * (1 + (((k[3] * a2 + k[2]) * a2 + k[1]) * a2 + k[0]) * a2) - seen;
    const double slope = 1 + (((9 * k[3] * a2 + 7 * k[2]) * a2 + 5 * k[1]) * a2 + 3 * k[0]) * a2;
    angle = std::clamp(angle - miss / slope, 0.0, kWidestAngle);
  }
  const double sideways = seen > 0 ? std::sin(angle) / seen : 0;
  return {seen_x * sideways, seen_y * sideways, std::cos(angle)};
}

Vec3 ray_through(const Lens& lens, double pixel_x, double pixel_y) {
  const double seen_x = (pixel_x - 0.5 - lens.cx) / lens.fx, seen_y = (pixel_y - 0.5 - lens.cy) / lens.fy;
  if (lens.fisheye) return fisheye_ray(lens.distortion, seen_x, seen_y);
  const auto [k1, k2, p1, p2, k3, k4, k5, k6] = lens.distortion;
  double x = seen_x, y = seen_y;
  for (int step = 0; step < kUndistortSteps; ++step) {
    const double r2 = x * x + y * y;
    const double radial = (1 + ((k3 * r2 + k2) * r2 + k1) * r2) / (1 + ((k6 * r2 + k5) * r2 + k4) * r2);
    if (!(radial > 0)) break;  // past the angle that the lens model covers
    const double next_x = (seen_x - 2 * p1 * x * y - p2 * (r2 + 2 * x * x)) / radial;
    const double next_y = (seen_y - p1 * (r2 + 2 * y * y) - 2 * p2 * x * y) / radial;
    if (next_x == x && next_y == y) break;
    x = next_x;
    y = next_y;
  }
  const Vec3 ray{x, y, 1};
  return 1 / length(ray) * ray;
}

// Between (right, up, toward the camera) and OpenCV's (right, down, away), either way.
Vec3 flipped(const Vec3& v) { return {v[0], -v[1], -v[2]}; }

}  // namespace

View view_at(const Lens& lens, double x, double y) {
  const Vec3 ray = ray_through(lens, x, y);
  const double a = ray[0], b = ray[1], k = 1 / (1 + ray[2]);
  const Mat3 axes{{{1 - a * a * k, -a * b * k, -a}, {-a * b * k, 1 - b * b * k, -b}, ray}};
  const Vec3 across = axes * (ray_through(lens, x + 0.5, y) - ray_through(lens, x - 0.5, y));
  const Vec3 down = axes * (ray_through(lens, x, y + 0.5) - ray_through(lens, x, y - 0.5));
  const double scale = 1 / std::sqrt(std::abs(across[0] * down[1] - across[1] * down[0]));
  const Mat3 unstretch{
      {{scale * across[0], scale * down[0], 0}, {scale * across[1], scale * down[1], 0}, {0, 0, 1}}};
  return {transposed(axes), lens.measured ? unstretch : kIdentity, scale};
}

Vec3 View::vector_of(double yaw, double pitch) const { return to_camera * flipped(direction_of(yaw, pitch)); }

Vec2 View::angles_along(const Vec3& vector) const {
  return angles_of(flipped(transposed(to_camera) * vector));
}

}  // namespace gazesdk
