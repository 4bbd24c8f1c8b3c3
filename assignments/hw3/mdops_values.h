// The input values of hw3's cases. This file is frozen, and only the judge uses it.
#pragma once

#include "harness/problem.h"
#include "mdops.h"

enum class Values { gaussian, ties, scan };

// A quarter of the numbers are 0. In the others, half of the parts are -1, 0 or 1.
WG_BOTH inline float2 with_ties(float2 z, uint64_t dice) {
  if (dice % 4 == 0) return {0, 0};
  const int real = static_cast<int>(dice / 4 % 6);
  const int imaginary = static_cast<int>(dice / 24 % 6);
  return {real < 3 ? real - 1.0F : z.x, imaginary < 3 ? imaginary - 1.0F : z.y};
}

// A slice through a head, as ellipses laid over each other. x and y run from -1 to 1.
WG_BOTH inline float tissue(float x, float y) {
  const auto inside = [=](float centre_x, float centre_y, float width, float height) {
    return hypotf((x - centre_x) / width, (y - centre_y) / height) < 1;
  };
  if (inside(-0.2F, -0.05F, 0.11F, 0.34F) || inside(0.2F, -0.05F, 0.11F, 0.3F)) return 0.15F;
  if (inside(0.1F, 0.5F, 0.13F, 0.1F)) return 0.85F;
  if (inside(0, 0, 0.66F, 0.82F)) return 0.5F;
  return inside(0, 0, 0.76F, 0.92F) ? 1 : 0;
}

// Element i of an MRI scan with receiver coils in a ring: each coil's sensitivity, which fades
// with distance, or the image that the coil sees.
WG_BOTH inline float2 scan_value(size_t i, int width, int height, int coils, bool sensitivity) {
  const float x = (2 * (i % width) + 1.0F) / width - 1;
  const float y = (2 * (i / width % height) + 1.0F) / height - 1;
  const size_t coil = i / width / height;
  const float angle = 6.2831853F * coil / coils;
  const float distance = hypotf(x - cosf(angle), y - sinf(angle));
  const float gain = expf(-0.7F * distance * distance) * (sensitivity ? 1 : tissue(x, y));
  return {gain * cosf(angle + 2 * distance), gain * sinf(angle + 2 * distance)};
}

inline void draw(wg::Problem& p, float2* buffer, const wg::Shape& shape, Values values, Op op,
                 bool is_b) {
  size_t count = 1;
  for (const long long length : shape) count *= length;
  const int width = shape.back();
  const int height = shape.size() > 1 ? shape[shape.size() - 2] : 1;
  const int coils = count / width / height;
  const wg::Random parts = p.random();
  const wg::Random dice = p.random();
  p.for_each(count, [=] WG_BOTH(size_t i) {
    float2 z{parts.normal(2 * i), parts.normal(2 * i + 1)};
    if (values == Values::ties) {
      z = with_ties(z, dice.bits(i));
      // A power of 0 is defined only where b = 0 or Re b > 0.
      if (op == Op::zpow && is_b) z = z.x == 0 ? float2{0, 0} : float2{fabsf(z.x), z.y};
    } else if (values == Values::scan) {
      const float2 signal = scan_value(i, width, height, coils, is_b);
      z = {signal.x + 0.01F * z.x, signal.y + 0.01F * z.y};
    }
    buffer[i] = z;
  });
}
