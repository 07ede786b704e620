#include "matching.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "dispatch.h"

namespace gazesdk {
namespace {

std::vector<float> centred(const SquarePicture& square) {
  std::vector<float> levels(square.levels, square.levels + square.side * square.side);
  const float mean = std::accumulate(levels.begin(), levels.end(), 0.0) / levels.size();
  for (float& level : levels) level -= mean;
  return levels;
}

void add_scaled(const float* __restrict levels, float weight, std::vector<float>& sums) {
  float* __restrict out = sums.data();
  for (size_t i = 0, count = sums.size(); i < count; ++i) out[i] += weight * levels[i];
}

// The sum over the square of `box` pixels a side at each place, along the rows and then down them.
std::vector<float> box_sums(const std::vector<float>& levels, int side, int box) {
  std::vector<float> along(levels.size() - (box - 1)), sums(along.size() - (box - 1) * side);
  for (int column = 0; column < box; ++column) add_scaled(levels.data() + column, 1, along);
  for (int row = 0; row < box; ++row) add_scaled(along.data() + row * side, 1, sums);
  return sums;
}

// Where the parabola through three scores peaks, from the middle one.
double peak(double before, double at, double after) {
  const double bend = 2 * at - before - after;
  return bend > 0 ? std::clamp((after - before) / (2 * bend), -0.5, 0.5) : 0;
}

}  // namespace

GAZESDK_FOR_EACH_CPU
Vec3 match_template(const SquarePicture& patch, const SquarePicture& picture, double flat, double pull) {
  const std::vector<float> wanted = centred(patch), seen = centred(picture);
  const int places = picture.side - patch.side + 1;
  const double count = wanted.size(), floor = flat * flat * count;
  const double wanted_power = std::inner_product(wanted.begin(), wanted.end(), wanted.begin(), floor);

  // Every place is summed at once, in rows as long as the picture's: one long loop, which vectorises.
  const int length = (places - 1) * picture.side + places;
  std::vector<float> shared(length);
  for (int row = 0; row < patch.side; ++row) {
    for (int column = 0; column < patch.side; ++column) {
      add_scaled(seen.data() + row * picture.side + column, wanted[row * patch.side + column], shared);
    }
  }
  std::vector<float> squares(seen.size());
  std::transform(seen.begin(), seen.end(), squares.begin(), [](float level) { return level * level; });
  const std::vector<float> sums = box_sums(seen, picture.side, patch.side),
                           powers = box_sums(squares, picture.side, patch.side);
  const auto correlation = [&](int x, int y) {
    const int i = y * picture.side + x;
    const double power = std::max(powers[i] - sums[i] * sums[i] / count, 0.0) + floor;
    return power * wanted_power > 0 ? (shared[i] + floor) / std::sqrt(power * wanted_power) : 0;
  };

  const double middle = (places - 1) / 2.0;
  int best_x = places / 2, best_y = places / 2;
  double best = -INFINITY;
  for (int y = 0; y < places; ++y) {
    for (int x = 0; x < places; ++x) {
      const double away = std::sqrt((x - middle) * (x - middle) + (y - middle) * (y - middle));
      const double score = correlation(x, y) - pull * away / std::max(middle, 1.0);
      if (score > best) best = score, best_x = x, best_y = y;
    }
  }
  const double at = correlation(best_x, best_y);
  const auto inner = [&](int place) { return place > 0 && place < places - 1; };
  const double right =
      inner(best_x) ? peak(correlation(best_x - 1, best_y), at, correlation(best_x + 1, best_y)) : 0;
  const double below =
      inner(best_y) ? peak(correlation(best_x, best_y - 1), at, correlation(best_x, best_y + 1)) : 0;
  return {best_x + right - middle, best_y + below - middle, at};
}

}  // namespace gazesdk
