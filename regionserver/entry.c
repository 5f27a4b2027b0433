/* The native methods of bennu.hbase.Native. They only move bytes; kv/hbase/push/ does the work. */
#include <jni.h>
#include <stdlib.h>

#include "base/stack.h"
#include "base/unused.h"
#include "exec/fragment/page.h"
#include "kv/hbase/push/serve.h"
#include "regionserver/allowance.h"
#include "sql/mapping/mapping.h"

#define INTERFACE_VERSION 1
#define PAGE_ALLOWANCE ((size_t)96 << 20)

#define NATIVE(result, name, ...)                                         \
    JNIEXPORT result JNICALL Java_bennu_hbase_Native_##name(__VA_ARGS__); \
    JNIEXPORT result JNICALL Java_bennu_hbase_Native_##name(__VA_ARGS__)

/* ---- Bytes and failures ---- */

/* Overwrites `out` with the array's first bytes. Copying leaves the collector free to run. */
static enum status copy_in(JNIEnv *java, jbyteArray array, jsize size, struct buffer *out,
                           struct error *err)
{
    buffer_clear(out);
    TRY_ALLOC(buffer_reserve(out, (size_t)size), err);
    (*java)->GetByteArrayRegion(java, array, 0, size, (jbyte *)out->data);
    out->size = (size_t)size;
    return STATUS_OK;
}

/* NULL, with an exception pending, if the heap has no room. */
static jbyteArray copy_out(JNIEnv *java, struct slice bytes)
{
    jbyteArray array = (*java)->NewByteArray(java, (jsize)MIN(bytes.size, INT32_MAX));
    if (array != NULL && bytes.size > 0)
        (*java)->SetByteArrayRegion(java, array, 0, (jsize)bytes.size, (const jbyte *)bytes.data);
    return array;
}

static enum status check_java(JNIEnv *java, struct error *err)
{
    if ((*java)->ExceptionCheck(java))
        return error_set(err, SQLSTATE_IO_ERROR, "the region server raised an exception");
    return STATUS_OK;
}

/* An exception that is pending already stays, as it tells the client whether to retry. */
static void throw_error(JNIEnv *java, struct error *err)
{
    if ((*java)->ExceptionCheck(java))
        return;
    /* JNI takes its own variant of UTF-8, which agrees with ours in ASCII. */
    for (char *at = err->message; *at != '\0'; at++)
        *at = (char)((uint8_t)*at < 0x80 ? *at : '?');
    jclass kind = (*java)->FindClass(java, "org/apache/hadoop/hbase/DoNotRetryIOException");
    if (kind != NULL)
        (*java)->ThrowNew(java, kind, err->message);
}

/* Frees `out`. */
static jbyteArray conclude(JNIEnv *java, enum status status, struct buffer *out, struct error *err)
{
    jbyteArray result = NULL;
    if (status == STATUS_OK && check_java(java, err) == STATUS_OK)
        result = copy_out(java, buffer_slice(out));
    else
        throw_error(java, err);
    buffer_free(out);
    return result;
}

NATIVE(jint, interfaceVersion, JNIEnv *java UNUSED, jclass self UNUSED)
{
    return INTERFACE_VERSION;
}

/* ---- Writes ---- */

struct table_handle {
    struct arena arena;
    struct buffer space;
    const struct observed_table *table;
};

static struct table_handle *handle_of(jlong number)
{
    return (struct table_handle *)(intptr_t)number; /* NOLINT(performance-no-int-to-ptr) */
}

static void free_handle(struct table_handle *handle)
{
    if (handle == NULL)
        return;
    arena_free(&handle->arena);
    buffer_free(&handle->space);
    free(handle);
}

static enum status fill_handle(JNIEnv *java, jbyteArray space, struct table_handle *handle,
                               struct error *err)
{
    TRY_ALLOC(handle, err);
    TRY(copy_in(java, space, (*java)->GetArrayLength(java, space), &handle->space, err));
    return hbase_observe_table(&handle->arena, buffer_slice(&handle->space), &handle->table, err);
}

NATIVE(jlong, openTable, JNIEnv *java, jclass self UNUSED, jbyteArray space)
{
    struct error err;
    struct table_handle *handle = calloc(1, sizeof *handle);
    if (fill_handle(java, space, handle, &err) == STATUS_OK)
        return (jlong)(intptr_t)handle;
    free_handle(handle);
    throw_error(java, &err);
    return 0;
}

NATIVE(void, closeTable, JNIEnv *java UNUSED, jclass self UNUSED, jlong table)
{
    free_handle(handle_of(table));
}

NATIVE(jbyteArray, observe, JNIEnv *java, jclass self UNUSED, jlong table, jbyteArray writes,
       jint size)
{
    struct error err;
    struct buffer in = {0}, out = {0};
    enum status status = copy_in(java, writes, size, &in, &err);
    if (status == STATUS_OK)
        status = serve_writes(handle_of(table)->table, buffer_slice(&in), &out, &err);
    buffer_free(&in);
    return conclude(java, status, &out, &err);
}

/* ---- Pages ---- */

/* A bennu.hbase.PageScanner, which starts out in the request's first range. */
struct java_source {
    struct cell_source base;
    JNIEnv *java;
    jobject scanner;
    jmethodID seek, read, cells;
    bool started;
    struct buffer block;
};

static enum status java_seek(struct cell_source *base, struct key_range range, struct error *err)
{
    struct java_source *source = (struct java_source *)base;
    JNIEnv *java = source->java;
    if (!source->started) {
        source->started = true;
        return STATUS_OK;
    }
    jbyteArray low = copy_out(java, range.start);
    jbyteArray high = low != NULL ? copy_out(java, range.end) : NULL;
    if (high != NULL)
        (*java)->CallVoidMethod(java, source->scanner, source->seek, low, high);
    (*java)->DeleteLocalRef(java, low);
    (*java)->DeleteLocalRef(java, high);
    return check_java(java, err);
}

static enum status java_read(struct cell_source *base, uint32_t rows, struct slice *block,
                             struct error *err)
{
    struct java_source *source = (struct java_source *)base;
    JNIEnv *java = source->java;
    jint size = (*java)->CallIntMethod(java, source->scanner, source->read, (jint)rows);
    TRY(check_java(java, err));
    jbyteArray cells = (*java)->CallObjectMethod(java, source->scanner, source->cells);
    TRY(check_java(java, err));
    enum status status = copy_in(java, cells, size, &source->block, err);
    (*java)->DeleteLocalRef(java, cells);
    *block = buffer_slice(&source->block);
    return status;
}

static enum status find_methods(struct java_source *source, struct error *err)
{
    JNIEnv *java = source->java;
    jclass kind = (*java)->GetObjectClass(java, source->scanner);
    source->seek = (*java)->GetMethodID(java, kind, "seek", "([B[B)V");
    TRY(check_java(java, err));
    source->read = (*java)->GetMethodID(java, kind, "read", "(I)I");
    TRY(check_java(java, err));
    source->cells = (*java)->GetMethodID(java, kind, "cells", "()[B");
    return check_java(java, err);
}

static enum status run_page(struct java_source *source, struct slice request, struct buffer *reply,
                            struct error *err)
{
    uintptr_t stack_end = 0;
    if (!stack_has_room(&stack_end, STACK_SIZE_LEAST))
        return serve_decline(reply, err);
    TRY(find_methods(source, err));
    const struct page_server server = {&source->base, &sql_mapper, fragment_run_page};
    allowance_begin(PAGE_ALLOWANCE);
    enum status status = serve_page(&server, request, reply, err);
    allowance_end();
    return status;
}

NATIVE(jbyteArray, runPage, JNIEnv *java, jclass self UNUSED, jbyteArray request, jobject scanner)
{
    struct error err;
    struct buffer in = {0}, out = {0};
    struct java_source source = {{java_seek, java_read}, java, scanner};
    enum status status = copy_in(java, request, (*java)->GetArrayLength(java, request), &in, &err);
    if (status == STATUS_OK)
        status = run_page(&source, buffer_slice(&in), &out, &err);
    buffer_free(&source.block);
    buffer_free(&in);
    return conclude(java, status, &out, &err);
}
