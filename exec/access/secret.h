/* What is kept of a password: PostgreSQL's SCRAM-SHA-256 verifier, from which it cannot be had. */
#pragma once

#include "base/error.h"

#define SECRET_SIZE 256
#define SECRET_ITERATIONS 4096

/* A `password` that is a verifier already, as clients send for \password, is kept as it is. */
MUST_USE enum status secret_of_password(const char *password, char secret[SECRET_SIZE],
                                        struct error *err);
