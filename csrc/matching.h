// Finds a small picture in a larger one.
#pragma once

#include "geometry.h"

namespace gazesdk {

struct SquarePicture {
  const float* levels;
  int side;
};

// How far right of and below the picture's middle the patch fits best, and their normalised cross-correlation
// there. Levels that deviate by less than `flat` count as no pattern, and two pictures with none are alike.
// A place at the picture's edge must be better by `pull` than one in the middle, so the nearer of twins wins.
Vec3 match_template(const SquarePicture& patch, const SquarePicture& picture, double flat, double pull);

}  // namespace gazesdk
