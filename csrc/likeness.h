// Whether two small pictures show the same thing.
#pragma once

#include <cstddef>

namespace gazesdk {

// Their correlation, which a change of brightness or contrast leaves alone. Levels that deviate by less than
// `flat` count as no pattern, and two pictures with none are alike.
double likeness(const float* first, const float* second, size_t count, double flat);

}  // namespace gazesdk
