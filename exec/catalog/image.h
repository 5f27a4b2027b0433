/* A catalog object as stored bytes. Every object in a catalog was made by image_load(). */
#pragma once

#include "exec/catalog/catalog.h"

/* Reads only what was declared: nothing that table_derive() works out need be filled. */
void image_encode(struct buffer *out, const struct object *object);

/* The caller holds the new object's one reference. */
MUST_USE enum status image_load(struct slice image, const struct object **object,
                                struct error *err);
