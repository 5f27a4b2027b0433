#include "tests/sql/values/samples.h"

#define SEPARATOR " | "

static const char *const scalars[TYPE_COUNT] = {
    [TYPE_BOOLEAN] = "t | f",
    [TYPE_SMALLINT] = "0 | 1 | -1 | 2 | 7 | -32768 | 32767 | 100",
    [TYPE_INTEGER] = "0 | 1 | 1 | -1 | 2 | 2 | 3 | 4 | -3 | 5 | 12 | 28 | 65 | 233 | 2024 | "
                     "-2147483648 | 2147483647",
    [TYPE_BIGINT] = "0 | 1 | -1 | 6 | 21 | -40 | 4294967296 | 123456789012 | -9223372036854775808 "
                    "| 9223372036854775807",
    [TYPE_REAL] =
        "0 | -0 | 1 | 0.1 | -2.5 | 3.5 | 16777216 | 1234567.8 | 3e38 | 1e-40 | NaN | Infinity",
    [TYPE_DOUBLE] = "0 | -0 | 1 | -1 | 0.5 | 0.1 | 2.5 | -3.5 | 30 | 45 | 90 | 123.456 | 1e15 | "
                    "1e23 | 1e-7 | 1.7e308 | 5e-324 | NaN | Infinity | -Infinity",
    [TYPE_NUMERIC] = "0 | 0.00 | 1 | -1 | 2 | 10 | 0.5 | -2.5 | 1.05 | 0.001 | 3.14159 | 12.340 | "
                     "99.995 | -1234.5678 | 9999 | 10000 | 123456789012.345 | 0.000000012345 | NaN "
                     "| Infinity | -Infinity",
    [TYPE_TEXT] = " | a | ab | abc | b | Hello World | hello |   padded   | a,b,,c | , | é | Ünï "
                  "çödé | 日本語 | it's | a\\b | 12 | foobarbequebaz | two\nlines | a%_b | select",
    [TYPE_VARCHAR] = " | a | abc | ab  | 42",
    [TYPE_CHAR] = "a | ab   | abc |   | é ",
    [TYPE_BYTEA] = " | abc | \\x00 | \\x00ff10 | \\xdeadbeef | b | \\xc3a9 | a\\\\b",
    [TYPE_DATE] = "2024-02-29 | 2023-12-31 | 2021-01-03 | 2000-01-01 | 1999-03-31 | 1970-01-01 | "
                  "0001-01-01 | 0044-03-15 BC | 12345-06-07 | infinity | -infinity",
    [TYPE_TIME] = "00:00 | 12:00 | 23:59:59.999999 | 24:00 | 07:08:09.25 | 13:45",
    [TYPE_TIMESTAMP] = "2024-02-29 13:14:15.678901 | 2023-12-31 23:59:59.5 | 2021-03-14 02:30 | "
                       "2021-11-07 01:30 | 2000-01-01 | 1969-07-20 20:17:40 | 1900-01-31 12:00 | "
                       "0100-05-05 05:05 BC | 2500-07-01 00:00:01 | infinity | -infinity",
    [TYPE_TIMESTAMPTZ] =
        "2024-02-29 13:14:15.678901+00 | 2021-03-14 06:59:59Z | 2021-11-07 05:30+00 | 2021-11-07 "
        "06:30+00 | 1999-12-31 23:00-05:30 | 1960-06-01 12:00+02 | 2300-08-01 00:00+00 | infinity",
    [TYPE_INTERVAL] =
        "0 | 1 day | -1 day | 1 mon | 15 min | 1 year 2 mons 3 days 04:05:06.789 | -14 mons 40 "
        "days | 36 hours | 1 mon -1 sec | -3 days 2 hours | 0.000001 sec | 100 years",
    [TYPE_UUID] = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 | 00000000-0000-0000-0000-000000000000",
    [TYPE_JSON] = "null | 1.50 | \"a\" | true | [] | {} |  [1, \"a\" , null,[2]]  | "
                  "{\"b\":1,\"a\":{\"b\":[1,null],\"c\":null},\"b\":\"x\\nyé\"}",
    [TYPE_JSONB] =
        "null | 1 | 1.0 | -2.5e2 | \"a\" | true | false | [] | {} | [1] | [\"a\", \"b\", 1] | [1, "
        "[2, 3], {\"a\": null}] | {\"a\": 1} | {\"a\": {\"b\": [1, 2]}} | {\"abc\": \"é\\t\", "
        "\"b\": [true, null], \"a\": {\"b\": [1, 2, 3], \"c\": null}}",
};

static const char *const inputs[TYPE_COUNT] = {
    [TYPE_BOOLEAN] = " TRUE  | tr | y | no | of | o | on | 1 | 2 | ",
    [TYPE_SMALLINT] = "32768 | -32769 | +5 |  7  | 1.0 | - | ",
    [TYPE_INTEGER] = "2147483648 | -2147483649 | 00012 | 1 2 | 1e3 | 12a | --1 | "
                     "99999999999999999999999999999999999999999",
    [TYPE_BIGINT] = "9223372036854775808 | -9223372036854775809 | 999999999999999999",
    [TYPE_REAL] =
        "1e39 | 1e-50 | 3.4028235e38 | 16777217 | 33554448 | .1234567 | 100000 | 1000000 | inf",
    [TYPE_DOUBLE] =
        "1e309 | 1e-400 | .5 | 5. | . | 1e | -inf | +Infinity | nan | 1.2.3 | 0.0001 | 0.00001 | "
        "9007199254740993 | 123456789012345.6 | 2.2250738585072014e-308 |  1.5 ",
    [TYPE_NUMERIC] = ".5 | 5. | . | 1e3 | 1.5E-3 | 1e | -0.0 | +.1e+2 | 1..2 | nan | -inf | 0e5 | "
                     "1e-50 | 99999999999999999999999999999999999999 | - | ",
    [TYPE_BYTEA] = "\\x0 | \\xzz | \\x 01 02 | \\001\\377 | \\400 | \\ | é",
    [TYPE_DATE] = "2023-02-29 | 2023-13-01 | 0000-01-01 | 2023-1-5 | 20230105 | 230105 | 1/8/1999 "
                  "| 01/02/03 | 13/01/2020 | 2015/01/01 | Jan 8 1999 | January 8, 1999 | 8 Jan "
                  "1999 | 1999-Jan-08 | 08-Jan-1999 | Jan-08-1999 | 1999.008 | J2451187 | epoch | "
                  "2023-01-05 10:00 | 2023-01-05T10:00:00Z | Fri Jan 8 1999 | 2023-01 | 2023 | "
                  "nonsense | 5874898-01-01 | 4714-11-23 BC | ",
    [TYPE_TIME] =
        "4:5 | 04:05:06.7891239 | 040506 | 0405 | 4:05 PM | 12:00 AM | 13:00 PM | 25:00 | 24:00:01 "
        "| 10:60 | 23:59:60 | 04:05:06+03 | 2023-01-05 04:05 | allballs | noon | 4",
    [TYPE_TIMESTAMP] =
        "2023-01-05T10:11:12 | 2023-01-05 10:11:12.9999999 | 2023-01-05 24:00:00 | 2023-01-05 "
        "25:00:00 | 2023-01-05 10:11:12+05 | 20230105T101112 | 20230105 101112 | Jan 5 2023 3:04 "
        "pm | Thu Jan 5 10:11:12 2023 | 2015/01/01 01:00:00 | 2023-01-05 10 | 10:11:12 | "
        "294277-01-01 | 294276-12-31 23:59:59 | 2023-01-05 10:11:12 junk",
    [TYPE_TIMESTAMPTZ] =
        "2023-01-05 10:11:12+0530 | 2023-01-05 10:11:12 -8 | 2023-01-05 10:11:12+16 | 2023-01-05 "
        "10:11 PST | 2023-07-05 10:11 Europe/Paris | 2023-07-05 10:11 asia/tokyo | 2021-03-14 "
        "02:30 America/New_York | 2021-11-07 01:30 America/New_York | 2023-01-05 10:11 Mars/Base | "
        "2023-01-05 UTC | 2023-01-05 10:11 UTC+3 | 2023-01-05T10:11:12.5Z | 2023-01-05",
    [TYPE_INTERVAL] =
        "1.5 years | 1.5 months | 1.5 weeks | -1.5 days | 90 | 1:2 | -1:02:03.5 | 1:2.5 | 3 "
        "4:05:06 | 1-2 | -1-2 3 4:05 | @ 1 hour 2 min ago | 1d2h | 2 centuries 1 decade | 500 ms 7 "
        "us | P1Y2M3DT4H5M6.5S | P2W | PT36H | P0001-02-03T04:05:06 | P | 1 day 1 day | 1 "
        "fortnight | day | 1:60 | 3000000000 days | ",
    [TYPE_UUID] = "{A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11} | a0eebc999c0b4ef8bb6d6bb9bd380a11 | "
                  "a0ee-bc99-9c0b-4ef8-bb6d-6bb9-bd38-0a11 | a0eebc99 | "
                  "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11-",
    [TYPE_JSON] = " | { | [1,] | 01 | 1 2 | 1 \" | nul | \"\\x\" | \"a\nb\" | {a:1} | \"\\u0000\" "
                  "| -0 | 1.e2 | truex",
    [TYPE_JSONB] = "\"\\u0000\" | \"\\ud83d\\ude00\" | \"\\ud83d\" | \"\\/\\u0001\" | -0.0 | "
                   "0.00120e2 | 1E+3 | 12e-5 | 0e3 | 1e50 | 1e999999 | {\"a\":1,\"a\":2,\"\":3}",
};

static const char units[] =
    "microseconds | milliseconds | second | minute | hour | day | week | month | quarter | YEAR | "
    "decade | century | millennium | epoch | dow | doy | isodow | isoyear | julian | timezone | "
    "timezone_hour | timezone_minute | nope";
static const char zones[] = "UTC | America/New_York | europe/london | Asia/Kolkata | "
                            "Australia/Sydney | PST | UTC+3 | Nowhere/Land";
static const char regexes[] =
    "a | ^a | b+ | (b)(e)? | [a-c]{2} | l*o | \\s+ | \\d+ | \\mw | o\\M | (.)\\1 | ^.$ | ^l.*s$ | "
    "[[:upper:]] | , |  | ( | x* | (ba.)(.*)(z) | \\q";
static const char regex_flags[] = " | i | g | gi | n | q | z";
static const char date_pictures[] =
    "YYYY-MM-DD HH24:MI:SS | HH12:MI:SS.MS am | FMDay, FMDDth FMMonth YYYY BC | Dy DY dy Mon MONTH "
    "day | YY Y YYY Y,YYY CC | DDD Q W WW | D ID IW IYYY IDDD J | SSSS US FF2 | \"Q\"Q RM rm | "
    "TZH:TZM OF | yyyymmdd hh24miss | ";
static const char number_pictures[] =
    "999 | 0999 | 9999.99 | FM9999.99 | FM0.00 | 9,999,999.00 | FM9G999D90 | S9999 | 9999S | "
    "9999MI | SG9999 | 9999PR | FM9999th | 99V99 | $9999.0 | RN | FMrn | 9.99EEEE | \"n=\"999 | "
    "9.9.9";

static const struct {
    const char *functions;
    size_t place;
    const char *samples;
} arguments[] = {
    {" extract date_part date_trunc ", 0, units},
    {" timezone ", 0, zones},
    {" right ", 1, "0 | 1 | 3 | -1 | -4 | 100"},
    {" array_position ", 2, "0 | 1 | 2 | 9"},
    {" make_interval ", 6, "0 | 1.5 | -61.25 | 1e15"},
    {" date_trunc ", 2, zones},
    {" make_timestamptz ", 6, zones},
    {" ~~ ~~* like_escape ", 1,
     "% |  | a% | %b% | %C | _ | a_c | %o%o% | h%_o | a\\%\\_b | %\\ | _é% | %a%a%z | __%__ | "
     "%b_r%"},
    {" like_escape similar_to_escape ", 1, "\\ | a |  | ab"},
    {" similar_to_escape ", 0, "a% | (a|b)_ | [a%]+.$ | %\\\"b\\\"%"},
    {" ~ ~* substring regexp_count regexp_instr regexp_like regexp_match regexp_matches "
     "regexp_replace regexp_split_to_array regexp_split_to_table regexp_substr ",
     1, regexes},
    {" regexp_like regexp_match regexp_matches regexp_split_to_array regexp_split_to_table ", 2,
     regex_flags},
    {" regexp_replace ", 2, " | X | <\\&> | \\2\\1 | \\\\ | \\n"},
    {" regexp_count regexp_replace ", 3, regex_flags},
    {" regexp_substr ", 4, regex_flags},
    {" regexp_instr regexp_replace ", 5, regex_flags},
    {" encode decode ", 1, "hex | base64 | escape | rot13"},
    {" decode ", 0, "00ff | YWJj | YQ== | YW Jj | YWJ | \\001a | "},
    {" convert_from convert_to ", 1, "UTF8 | LATIN1 | WIN1252 | nope"},
    {" format ", 0, "%s | %s and %L | %I | %2$s %1$s %s | [%5s] [%-5s] | 100%% | %d | % | %0$s"},
    {" to_date to_timestamp ", 0,
     "2024-02-29 | 2023-02-29 | 2024-02-29 13:14:15 | 20240229 | 05 Dec 2000 | 5/3/99 | 2024-10 | "
     "2024-02-29 01:14:15.25 PM | abc"},
    {" to_date to_timestamp ", 1,
     "YYYY-MM-DD | YYYY-MM-DD HH24:MI:SS | YYYYMMDD | DD Mon YYYY | MM/DD/YY | IYYY-IW | YYYY-DDD "
     "| YYYY-MM-DD HH12:MI:SS.MS PM"},
    {" to_number ", 0, "123 | -12.50 | 1,234.5 | 12,454.8- | $42.00 | abc"},
    {" to_number ", 1, "999 | 9999.99 | 9G999D9 | 99G999D9S | L99D99 | S99.9"},
};

const char *samples_of_type(struct type type)
{
    if (!type.array)
        return scalars[type.id];
    return type.id == TYPE_INTEGER ? "{} | {1} | {2} | {3,1,2} | {1,NULL,1} | {-1,0}"
           : type.id == TYPE_TEXT  ? "{} | {a} | {a,b} | {a,b,0} | {1,-1} | {b,9} | {\"\",NULL,\"x "
                                     "y\",\"q\\\"\"} | {a%,_}"
           : type.id == TYPE_NUMERIC ? "{1.0,1.00,2.5} | {NULL,NaN}"
                                     : NULL;
}

const char *samples_of_input(struct type type)
{
    if (type.array)
        return "{ 1 , 2 } | {\"1\",null} | {1,} | {,} | {1 | 1} | {1}x | {\"1\"2} | {a b} | "
               "{\"NULL\"} | {a\\,b} | ";
    return inputs[type.id];
}

const char *samples_of_argument(const char *function, size_t place, struct type first)
{
    size_t size = strlen(function);
    if (strcmp(function, "to_char") == 0 && place == 1)
        return first.id >= TYPE_DATE ? date_pictures : number_pictures;
    if (strcmp(function, "to_char") == 0 && first.id == TYPE_BIGINT)
        return "0 | -7 | 1993 | 123456789012";
    if (function[0] == '~' && strchr(function, ' ') != NULL && place == 1)
        return "{} | {a%,_} | {^a,b+} | {hello,NULL}";
    if (strcmp(function, "to_char") == 0 && first.id >= TYPE_REAL && first.id <= TYPE_NUMERIC)
        return "0 | 1 | 0.5 | -2.5 | 0.125 | 12 | 99.995 | 485 | -1234.5678 | 1234567.8";
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        for (const char *at = arguments[i].functions; (at = strstr(at, function)) != NULL; at++)
            if (arguments[i].place == place && at[-1] == ' ' && at[size] == ' ')
                return arguments[i].samples;
    return NULL;
}

size_t samples_count(const char *list)
{
    size_t count = 1;
    for (; (list = strstr(list, SEPARATOR)) != NULL; list += strlen(SEPARATOR))
        count++;
    return count;
}

struct slice samples_get(const char *list, size_t index)
{
    for (; index > 0; index--)
        list = strstr(list, SEPARATOR) + strlen(SEPARATOR);
    const char *end = strstr(list, SEPARATOR);
    return end != NULL ? slice_make(list, (size_t)(end - list)) : slice_of(list);
}
