// Small fixed-size vectors and matrices. Pixel coordinates are continuous: (0, 0) is the top-left corner
// of the top-left pixel.
#pragma once

#include <array>
#include <cmath>

namespace gazesdk {

constexpr double kDegree = 3.14159265358979323846 / 180;

using Vec2 = std::array<double, 2>;
using Vec3 = std::array<double, 3>;
using Mat3 = std::array<Vec3, 3>;  // rows

constexpr Mat3 kIdentity{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

inline double dot(const Vec3& a, const Vec3& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

inline double length(const Vec3& a) { return std::sqrt(dot(a, a)); }

inline Vec3 operator+(const Vec3& a, const Vec3& b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }

inline Vec3 operator-(const Vec3& a, const Vec3& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }

inline Vec3 operator*(double k, const Vec3& a) { return {k * a[0], k * a[1], k * a[2]}; }

inline Vec3 operator*(const Mat3& m, const Vec3& v) { return {dot(m[0], v), dot(m[1], v), dot(m[2], v)}; }

inline Vec3 cross(const Vec3& a, const Vec3& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

inline Mat3 transposed(const Mat3& m) {
  return {{{m[0][0], m[1][0], m[2][0]}, {m[0][1], m[1][1], m[2][1]}, {m[0][2], m[1][2], m[2][2]}}};
}

inline Mat3 operator*(const Mat3& a, const Mat3& b) {
  const Mat3 columns = transposed(b);
  return {columns * a[0], columns * a[1], columns * a[2]};
}

inline double determinant(const Mat3& m) { return dot(m[0], cross(m[1], m[2])); }

inline Mat3 inverted(const Mat3& m) {
  const double k = 1 / determinant(m);
  return transposed({k * cross(m[1], m[2]), k * cross(m[2], m[0]), k * cross(m[0], m[1])});
}

// Where a homography takes a point.
inline Vec2 project(const Mat3& homography, double x, double y) {
  const Vec3 p = homography * Vec3{x, y, 1};
  return {p[0] / p[2], p[1] / p[2]};
}

// Unit vector with x right, y up and z toward the camera, from yaw and pitch in degrees; and back.
inline Vec3 direction_of(double yaw, double pitch) {
  const double level = std::cos(pitch * kDegree);
  return {level * std::sin(yaw * kDegree), std::sin(pitch * kDegree), level * std::cos(yaw * kDegree)};
}

inline Vec2 angles_of(const Vec3& d) {
  return {std::atan2(d[0], d[2]) / kDegree, std::atan2(d[1], std::hypot(d[0], d[2])) / kDegree};
}

}  // namespace gazesdk
