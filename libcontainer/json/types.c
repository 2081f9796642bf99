#include "json/schema.h"

const struct json_type json_bool = {.shape = JSON_SHAPE_BOOL, .size = sizeof(bool)};
const struct json_type json_string = {.shape = JSON_SHAPE_STRING, .size = sizeof(const char *)};
const struct json_type json_strings = JSON_LIST(json_string);
const struct json_type json_pairs = JSON_MAP(json_string);

const struct json_type json_i32 = JSON_INTEGER(int32_t, INT32_MIN, INT32_MAX);
const struct json_type json_u32 = JSON_INTEGER(uint32_t, 0, UINT32_MAX);
const struct json_type json_i64 = JSON_INTEGER(int64_t, INT64_MIN, INT64_MAX);
const struct json_type json_u64 = JSON_INTEGER(uint64_t, 0, UINT64_MAX);

const struct json_type json_optional_bool = JSON_OPTIONAL(struct optional_bool, json_bool);
const struct json_type json_optional_u32 = JSON_OPTIONAL(struct optional_u32, json_u32);
const struct json_type json_optional_i64 = JSON_OPTIONAL(struct optional_i64, json_i64);
const struct json_type json_optional_u64 = JSON_OPTIONAL(struct optional_u64, json_u64);
