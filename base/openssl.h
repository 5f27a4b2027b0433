/* OpenSSL, loaded on first use. Call its functions as `openssl.function()`, after openssl_load().
 */
#pragma once

#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/library.h"

#define OPENSSL_FUNCTIONS(X)              \
    X(BIO_clear_flags)                    \
    X(BIO_get_data)                       \
    X(BIO_meth_free)                      \
    X(BIO_meth_new)                       \
    X(BIO_meth_set_ctrl)                  \
    X(BIO_meth_set_read)                  \
    X(BIO_meth_set_write)                 \
    X(BIO_new)                            \
    X(BIO_set_data)                       \
    X(BIO_set_flags)                      \
    X(BIO_set_init)                       \
    X(CRYPTO_memcmp)                      \
    X(ERR_clear_error)                    \
    X(ERR_error_string_n)                 \
    X(ERR_get_error)                      \
    X(ERR_peek_error)                     \
    X(ERR_reason_error_string)            \
    X(EVP_DecodeBlock)                    \
    X(EVP_Digest)                         \
    X(EVP_DigestFinal_ex)                 \
    X(EVP_DigestInit_ex)                  \
    X(EVP_DigestUpdate)                   \
    X(EVP_EncodeBlock)                    \
    X(EVP_MD_CTX_free)                    \
    X(EVP_MD_CTX_new)                     \
    X(EVP_MD_fetch)                       \
    X(EVP_MD_free)                        \
    X(EVP_sha256)                         \
    X(HMAC)                               \
    X(OPENSSL_thread_stop)                \
    X(PKCS5_PBKDF2_HMAC)                  \
    X(RAND_bytes)                         \
    X(SSL_CTX_check_private_key)          \
    X(SSL_CTX_ctrl)                       \
    X(SSL_CTX_free)                       \
    X(SSL_CTX_load_verify_locations)      \
    X(SSL_CTX_new)                        \
    X(SSL_CTX_set_default_passwd_cb)      \
    X(SSL_CTX_set_default_verify_paths)   \
    X(SSL_CTX_set_options)                \
    X(SSL_CTX_set_verify)                 \
    X(SSL_CTX_use_PrivateKey_file)        \
    X(SSL_CTX_use_certificate_chain_file) \
    X(SSL_accept)                         \
    X(SSL_connect)                        \
    X(SSL_ctrl)                           \
    X(SSL_free)                           \
    X(SSL_get0_param)                     \
    X(SSL_get_error)                      \
    X(SSL_get_verify_result)              \
    X(SSL_has_pending)                    \
    X(SSL_new)                            \
    X(SSL_read_ex)                        \
    X(SSL_set1_host)                      \
    X(SSL_set_bio)                        \
    X(SSL_set_fd)                         \
    X(SSL_set_hostflags)                  \
    X(SSL_shutdown)                       \
    X(SSL_write_ex)                       \
    X(TLS_client_method)                  \
    X(TLS_server_method)                  \
    X(X509_VERIFY_PARAM_set1_ip_asc)      \
    X(X509_verify_cert_error_string)

extern struct openssl_functions {
    OPENSSL_FUNCTIONS(LIBRARY_POINTER)
} openssl;

MUST_USE enum status openssl_load(struct error *err);
