/* ICU, loaded on first use. Call its functions as `icu.function()`, after icu_load(). */
#pragma once

#include <unicode/ucal.h>
#include <unicode/uchar.h>
#include <unicode/usprep.h>
#include <unicode/ustring.h>

#include "base/library.h"

#define ICU_FUNCTIONS(X)              \
    X(u_charType)                     \
    X(u_charsToUChars)                \
    X(u_foldCase)                     \
    X(u_getIntPropertyValue)          \
    X(u_isUAlphabetic)                \
    X(u_strFromUTF8)                  \
    X(u_strToUTF8)                    \
    X(u_tolower)                      \
    X(u_toupper)                      \
    X(ucal_close)                     \
    X(ucal_get)                       \
    X(ucal_getCanonicalTimeZoneID)    \
    X(ucal_getTimeZoneTransitionDate) \
    X(ucal_open)                      \
    X(ucal_openTimeZones)             \
    X(ucal_setMillis)                 \
    X(uenum_close)                    \
    X(uenum_next)                     \
    X(usprep_close)                   \
    X(usprep_openByType)              \
    X(usprep_prepare)

extern struct icu_functions {
    ICU_FUNCTIONS(LIBRARY_POINTER)
} icu;

MUST_USE enum status icu_load(struct error *err);
