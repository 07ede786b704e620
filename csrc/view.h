// How the camera sees one spot of its frame.
#pragma once

#include "geometry.h"

namespace gazesdk {

// OpenCV's camera model, in which the middle of the top-left pixel is (0, 0).
struct Lens {
  double fx, fy, cx, cy;
  std::array<double, 8> distortion;  // k1, k2, p1, p2, k3, k4, k5, k6
  bool measured;                     // false when the field of view is only assumed
  bool fisheye;                      // OpenCV's fisheye model, whose k1 to k4 are then the first four terms
};

// A virtual camera, turned by the shortest way to look straight at a pixel. Yaw and pitch live in its frame.
struct View {
  Mat3 to_camera;  // its axes in the real camera's frame; the last column is the ray through the pixel
  // Takes small steps in the frame to steps in its picture, keeping areas. The identity for an assumed lens:
  // the frame may be a crop of another, and a wrong stretch is worse than none.
  Mat3 unstretch;
  double pixels_per_radian;

  // The unit vector, in the real camera's frame, of a direction seen from here; and back.
  Vec3 vector_of(double yaw, double pitch) const;
  Vec2 angles_along(const Vec3& vector) const;
};

View view_at(const Lens& lens, double x, double y);

}  // namespace gazesdk
