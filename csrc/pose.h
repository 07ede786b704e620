// Where a head is and which way it faces.
#pragma once

#include <optional>

#include "keypoints.h"
#include "view.h"

namespace gazesdk {

struct Pose {
  double yaw, pitch, roll;  // degrees, as seen from `view`
  View view;                // aimed between the eyes
  Vec2 between_eyes;        // frame pixels
  double eye_distance;      // pixels that the eyes would be apart if the head faced the camera
  double eye_slope;         // degrees clockwise of the line through the eyes, in `view`
  Vec3 origin;              // between the eyes, in millimetres in the camera's frame
};

// `axes` weighs the keypoints: their sum under its three columns points along the head's right, up and
// forward axes. Empty when the keypoints are not finite or are no solid shape.
std::optional<Pose> head_pose(const Keypoints& keypoints, const Keypoints& axes, const Lens& lens);

// A crop of `width` by `height` between the eyes, level with them, and `span` eye distances wide.
Mat3 eye_crop(const Pose& pose, int width, int height, double span);

// A square crop of `size` around the keypoints, level with the eyes, and `span` times their longer side.
Mat3 face_crop(const Keypoints& keypoints, int size, double span, double lift);

// A crop of `width` by `height` around a point, `scale` frame pixels to one, turned clockwise by `degrees`.
Mat3 turned_crop(double x, double y, double scale, double degrees, int width, int height);

// Yaw and pitch read in a crop that was turned clockwise by `degrees`, as the upright view sees them.
Vec2 upright_angles(double yaw, double pitch, double degrees);

}  // namespace gazesdk
