/* Marks a parameter that a callback has only because of its type. */
#pragma once

#define UNUSED __attribute__((unused))
