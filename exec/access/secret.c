#include "exec/access/secret.h"

#include <stdio.h>
#include <string.h>

#include "base/icu.h"
#include "base/openssl.h"

#define PREFIX "SCRAM-SHA-256$"
#define PASSWORD_SIZE_MAX 1024
/* Normalising can make text longer. */
#define PREPARED_SIZE (4 * PASSWORD_SIZE_MAX)
#define SALT_SIZE 16
#define KEY_SIZE 32
#define BASE64_SIZE 45

/* SASLprep (RFC 4013). As in PostgreSQL and its clients, a password that it refuses is used raw. */
static const char *prepare(const char *password, char prepared[PREPARED_SIZE])
{
    UChar wide[PASSWORD_SIZE_MAX + 1], mapped[PREPARED_SIZE];
    UErrorCode status = U_ZERO_ERROR;
    int32_t size = 0;
    UStringPrepProfile *profile = icu.usprep_openByType(USPREP_RFC4013_SASLPREP, &status);
    icu.u_strFromUTF8(wide, COUNT_OF(wide), &size, password, -1, &status);
    size = icu.usprep_prepare(profile, wide, size, mapped, COUNT_OF(mapped), USPREP_DEFAULT, NULL,
                              &status);
    icu.u_strToUTF8(prepared, PREPARED_SIZE - 1, &size, mapped, size, &status);
    icu.usprep_close(profile);
    if (U_FAILURE(status) || size == 0)
        return password;
    prepared[size] = '\0';
    return prepared;
}

static bool sign(const unsigned char *key, const char *text, unsigned char *signature)
{
    return openssl.HMAC(openssl.EVP_sha256(), key, KEY_SIZE, (const unsigned char *)text,
                        strlen(text), signature, NULL) != NULL;
}

enum status secret_of_password(const char *password, char secret[SECRET_SIZE], struct error *err)
{
    size_t size = strlen(password);
    if (size < SECRET_SIZE && strncmp(password, PREFIX, strlen(PREFIX)) == 0) {
        memcpy(secret, password, size + 1);
        return STATUS_OK;
    }
    if (size == 0 || size > PASSWORD_SIZE_MAX)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "a password must have from 1 to %d bytes", PASSWORD_SIZE_MAX);
    if (size == 35 && strncmp(password, "md5", 3) == 0 &&
        strspn(password + 3, "0123456789abcdef") == 32)
        return error_set(err, SQLSTATE_UNSUPPORTED, "MD5 passwords are not supported");

    TRY(icu_load(err));
    TRY(openssl_load(err));
    char prepared[PREPARED_SIZE];
    unsigned char salt[SALT_SIZE], salted[KEY_SIZE], client_key[KEY_SIZE], keys[2][KEY_SIZE],
        texts[3][BASE64_SIZE];
    if (openssl.RAND_bytes(salt, sizeof salt) != 1 ||
        openssl.PKCS5_PBKDF2_HMAC(prepare(password, prepared), -1, salt, sizeof salt,
                                  SECRET_ITERATIONS, openssl.EVP_sha256(), KEY_SIZE, salted) != 1 ||
        !sign(salted, "Client Key", client_key) ||
        openssl.EVP_Digest(client_key, KEY_SIZE, keys[0], NULL, openssl.EVP_sha256(), NULL) != 1 ||
        !sign(salted, "Server Key", keys[1]))
        return error_set(err, SQLSTATE_INTERNAL_ERROR, "could not hash the password");
    openssl.EVP_EncodeBlock(texts[0], salt, sizeof salt);
    openssl.EVP_EncodeBlock(texts[1], keys[0], KEY_SIZE);
    openssl.EVP_EncodeBlock(texts[2], keys[1], KEY_SIZE);
    snprintf(secret, SECRET_SIZE, PREFIX "%d:%s$%s:%s", SECRET_ITERATIONS, texts[0], texts[1],
             texts[2]);
    return STATUS_OK;
}
