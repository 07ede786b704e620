// Finds a small picture in a larger one.
#pragma once

#include "geometry.h"

namespace gazesdk {

struct Square {
  const float* levels;
  int side;
};

// How far right of and below the picture's middle the patch fits best, and its `likeness` there. A place at
// the picture's edge must be more alike by `pull` than one in the middle, so that the nearer of twins wins.
Vec3 find_patch(const Square& patch, const Square& picture, double flat, double pull);

}  // namespace gazesdk
