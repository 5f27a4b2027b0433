/*
 * Logarithms and powers of finite decimals, worked out to about 28 digits in 128-bit fixed point.
 * Each gives the result rounded at `scale`, or false if its error could change that.
 */
#pragma once

#include "sql/types/decimal.h"

/* These take positive numbers. */
bool decimal_quick_ln(struct decimal a, int scale, struct decimal *result);
bool decimal_quick_log(struct decimal base, struct decimal a, int scale, struct decimal *result);

/* For these the result is near 10^`tens`. The base is positive. */
bool decimal_quick_exp(struct decimal a, double tens, int scale, struct decimal *result);
bool decimal_quick_power(struct decimal base, struct decimal exponent, double tens, int scale,
                         struct decimal *result);
