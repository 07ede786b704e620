// Angles from a network's binned outputs.
#pragma once

#include <cstddef>
#include <utility>

namespace gazesdk {

// The mean and standard deviation of softmax(logits), where bin i stands for `offset + i * width`.
// Both are NaN when a logit is NaN or +inf, or all are -inf.
std::pair<double, double> decode_bins(const float* logits, size_t count, double width, double offset);

}  // namespace gazesdk
