#include "server/scram.h"

#include <stdio.h>

#include "server/reply.h"

#define MECHANISM "SCRAM-SHA-256"
#define KEY_SIZE 32
#define KEY_TEXT_SIZE 44
#define NONCE_SIZE 18
#define MOCK_SALT_SIZE 16

enum { AUTHENTICATION_SASL = 10, AUTHENTICATION_SASL_CONTINUE, AUTHENTICATION_SASL_FINAL };

struct key {
    unsigned char bytes[KEY_SIZE + 1]; /* Decoding Base64 writes whole groups of three. */
};

struct exchange {
    struct peer *peer;
    bool genuine; /* The role has a secret. */
    char iterations[12];
    char salt[128];
    struct key stored_key;
    struct key server_key;
    char binding; /* The client's flag: 'n' or 'y'. */
    struct buffer nonce;
    struct buffer transcript; /* What both sides sign. */
};

static struct key sign(const void *key, size_t key_size, struct slice text)
{
    struct key signature = {0};
    openssl.HMAC(openssl.EVP_sha256(), key, (int)key_size, (const unsigned char *)text.data,
                 text.size, signature.bytes, NULL);
    return signature;
}

static bool decode_key(struct slice text, struct key *key)
{
    return text.size == KEY_TEXT_SIZE &&
           openssl.EVP_DecodeBlock(key->bytes, (const unsigned char *)text.data, KEY_TEXT_SIZE) ==
               KEY_SIZE + 1;
}

static void append_base64(struct buffer *out, const unsigned char *bytes, int size)
{
    unsigned char text[KEY_TEXT_SIZE + 1];
    buffer_append(out, slice_make(text, (size_t)openssl.EVP_EncodeBlock(text, bytes, size)));
}

/* A secret reads SCRAM-SHA-256$iterations:salt$stored key:server key. */
static void load_secret(struct exchange *exchange)
{
    const struct peer *peer = exchange->peer;
    char secret[BENNU_SECRET_SIZE], stored[64], server[64];
    exchange->genuine = bennu_role_secret(peer->server->db, peer->role, secret) == BENNU_OK &&
                        sscanf(secret, MECHANISM "$%11[0-9]:%127[^$]$%63[^:]:%63s",
                               exchange->iterations, exchange->salt, stored, server) == 4 &&
                        decode_key(slice_of(stored), &exchange->stored_key) &&
                        decode_key(slice_of(server), &exchange->server_key);
    if (exchange->genuine)
        return;
    struct key salt = sign(peer->server->nonce, sizeof peer->server->nonce, slice_of(peer->role));
    openssl.EVP_EncodeBlock((unsigned char *)exchange->salt, salt.bytes, MOCK_SALT_SIZE);
    snprintf(exchange->iterations, sizeof exchange->iterations, "%d", BENNU_SECRET_ITERATIONS);
}

/* Takes the next comma-separated field, which must start with `name`, and gives the rest of it. */
static struct slice take_field(struct reader *in, const char *name)
{
    const char *comma = in->rest.size > 0 ? memchr(in->rest.data, ',', in->rest.size) : NULL;
    struct slice field =
        reader_take(in, comma != NULL ? (size_t)(comma - in->rest.data) : in->rest.size);
    reader_take(in, comma != NULL);
    in->failed |= !slice_starts_with(field, slice_of(name));
    return in->failed ? SLICE("") : slice_skip(field, strlen(name));
}

static enum status malformed(struct error *err)
{
    return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "malformed SCRAM message");
}

static enum status ask(struct exchange *exchange, int request, struct slice data,
                       struct message *answer, struct error *err)
{
    struct wire *wire = &exchange->peer->wire;
    reply_authentication(wire, request, data);
    if (wire_read(wire, true, LOGIN_MESSAGE_SIZE_MAX, answer) != WIRE_MESSAGE ||
        answer->type != 'p')
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "expected a SASL response");
    return STATUS_OK;
}

static enum status read_first(struct exchange *exchange, struct error *err)
{
    struct message answer;
    TRY(ask(exchange, AUTHENTICATION_SASL, slice_make(MECHANISM "\0", sizeof MECHANISM + 1),
            &answer, err));
    if (!slice_equal(message_text(&answer), SLICE(MECHANISM)))
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION,
                         "client selected an invalid SASL authentication mechanism");
    struct reader in = {reader_take(&answer.body, (uint32_t)message_int32(&answer))};
    TRY(message_finish(&answer, err));
    struct slice binding = take_field(&in, "");
    if ((!slice_equal(binding, SLICE("n")) && !slice_equal(binding, SLICE("y"))) ||
        take_field(&in, "").size > 0)
        return malformed(err);
    exchange->binding = binding.data[0];
    buffer_append(&exchange->transcript, in.rest);
    take_field(&in, "n="); /* The start-up message has named the role. */
    buffer_append(&exchange->nonce, take_field(&in, "r="));

    unsigned char nonce[NONCE_SIZE];
    if (openssl.RAND_bytes(nonce, sizeof nonce) != 1)
        return error_set(err, SQLSTATE_INTERNAL_ERROR, "could not get random bytes");
    append_base64(&exchange->nonce, nonce, sizeof nonce);
    return in.failed ? malformed(err) : buffer_check(&exchange->nonce, err);
}

static enum status read_proof(struct exchange *exchange, struct key *proof, struct error *err)
{
    struct buffer *transcript = &exchange->transcript;
    struct message answer;
    size_t start = transcript->size + 1;
    buffer_append_text(transcript, ",r=");
    buffer_append(transcript, buffer_slice(&exchange->nonce));
    buffer_printf(transcript, ",s=%s,i=%s", exchange->salt, exchange->iterations);
    TRY(buffer_check(transcript, err));
    TRY(ask(exchange, AUTHENTICATION_SASL_CONTINUE, slice_skip(buffer_slice(transcript), start),
            &answer, err));

    struct reader in = answer.body;
    /* The client's first two fields again, in Base64. */
    bool agrees = slice_equal(take_field(&in, "c="),
                              exchange->binding == 'n' ? SLICE("biws") : SLICE("eSws")) &&
                  slice_equal(take_field(&in, "r="), buffer_slice(&exchange->nonce));
    while (agrees && in.rest.size > 0 && !slice_starts_with(in.rest, SLICE("p=")))
        take_field(&in, "");
    size_t signed_size = answer.body.rest.size - in.rest.size;
    if (!agrees || !decode_key(take_field(&in, "p="), proof) || in.rest.size > 0)
        return malformed(err);
    buffer_append_byte(transcript, ',');
    buffer_append(transcript, slice_make(answer.body.rest.data, signed_size - 1));
    return buffer_check(transcript, err);
}

static enum status run(struct exchange *exchange, struct error *err)
{
    struct key key, hashed = {0};
    TRY(read_first(exchange, err));
    TRY(read_proof(exchange, &key, err));
    struct key signature =
        sign(exchange->stored_key.bytes, KEY_SIZE, buffer_slice(&exchange->transcript));
    for (size_t i = 0; i < KEY_SIZE; i++)
        key.bytes[i] ^= signature.bytes[i];
    bool proven = openssl.EVP_Digest(key.bytes, KEY_SIZE, hashed.bytes, NULL, openssl.EVP_sha256(),
                                     NULL) == 1 &&
                  openssl.CRYPTO_memcmp(hashed.bytes, exchange->stored_key.bytes, KEY_SIZE) == 0;
    if (!proven || !exchange->genuine)
        return error_set(err, SQLSTATE_INVALID_PASSWORD,
                         "password authentication failed for user \"%s\"", exchange->peer->role);

    signature = sign(exchange->server_key.bytes, KEY_SIZE, buffer_slice(&exchange->transcript));
    buffer_clear(&exchange->transcript);
    buffer_append_text(&exchange->transcript, "v=");
    append_base64(&exchange->transcript, signature.bytes, KEY_SIZE);
    reply_authentication(&exchange->peer->wire, AUTHENTICATION_SASL_FINAL,
                         buffer_slice(&exchange->transcript));
    return STATUS_OK;
}

enum status scram_authenticate(struct peer *peer, struct error *err)
{
    TRY(openssl_load(err));
    struct exchange exchange = {peer};
    load_secret(&exchange);
    enum status status = run(&exchange, err);
    buffer_free(&exchange.nonce);
    buffer_free(&exchange.transcript);
    return status;
}
