/* The limits that users can meet. Past one comes an error of class 54 that names it. */
#pragma once

#include <stddef.h>

#define LIMIT_STATEMENT_SIZE ((size_t)256 << 20)
/* A flat chain of AND, OR or IN items is one level. */
#define LIMIT_NESTING 1000
#define LIMIT_COLUMNS 4096
#define LIMIT_KEY_SIZE 8192
/* Columns of a primary key or of an index, not counting the table's key that follows them. */
#define LIMIT_KEY_COLUMNS 32
#define LIMIT_VALUE_SIZE ((size_t)256 << 20)
#define LIMIT_PARAMETERS 65535
#define LIMIT_SALT_BUCKETS 256
/* From SPLIT ON and SALT_BUCKETS together. Splits can add more. */
#define LIMIT_DECLARED_REGIONS 100000
#define LIMIT_FAMILIES 64
/* Longer names are cut, as PostgreSQL cuts them. */
#define LIMIT_NAME_SIZE 63
