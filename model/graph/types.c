#include "model/graph/types.h"

#include "core/size.h"

#include <float.h>
#include <math.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a long double holds any 64-bit integer");

/* Floats differ in which bit patterns are not finite numbers. */
enum encoding {
    NOT_A_NUMBER,
    UNSIGNED,
    SIGNED,
    IEEE,              /* the highest exponent is for infinity and NaN */
    NAN_IS_ALL_ONES,   /* whatever the sign */
    NAN_IS_MINUS_ZERO, /* the sign bit alone */
    ALL_FINITE,
    POWER_OF_TWO /* an exponent alone; all ones is NaN */
};

static const struct format {
    const char *name;
    int bits;
    enum encoding encoding;
    int fraction_bits, bias;
} formats[] = {
    /* By ONNX's number. */
    {"undefined", 0, NOT_A_NUMBER, 0, 0},
    {"float32", 32, IEEE, 23, 127},
    {"uint8", 8, UNSIGNED, 0, 0},
    {"int8", 8, SIGNED, 0, 0},
    {"uint16", 16, UNSIGNED, 0, 0},
    {"int16", 16, SIGNED, 0, 0},
    {"int32", 32, SIGNED, 0, 0},
    {"int64", 64, SIGNED, 0, 0},
    {"string", 0, NOT_A_NUMBER, 0, 0},
    {"bool", 8, UNSIGNED, 0, 0},
    {"float16", 16, IEEE, 10, 15},
    {"float64", 64, IEEE, 52, 1023},
    {"uint32", 32, UNSIGNED, 0, 0},
    {"uint64", 64, UNSIGNED, 0, 0},
    {"complex64", 0, NOT_A_NUMBER, 0, 0},
    {"complex128", 0, NOT_A_NUMBER, 0, 0},
    {"bfloat16", 16, IEEE, 7, 127},
    {"float8e4m3fn", 8, NAN_IS_ALL_ONES, 3, 7},
    {"float8e4m3fnuz", 8, NAN_IS_MINUS_ZERO, 3, 8},
    {"float8e5m2", 8, IEEE, 2, 15},
    {"float8e5m2fnuz", 8, NAN_IS_MINUS_ZERO, 2, 16},
    {"uint4", 4, UNSIGNED, 0, 0},
    {"int4", 4, SIGNED, 0, 0},
    {"float4e2m1", 4, ALL_FINITE, 1, 1},
    {"float8e8m0", 8, POWER_OF_TWO, 0, 127},
    {"uint2", 2, UNSIGNED, 0, 0},
    {"int2", 2, SIGNED, 0, 0},
    {"float6e2m3", 6, ALL_FINITE, 3, 1},
    {"float6e3m2", 6, ALL_FINITE, 2, 3},
};

static const struct format *format_of(int64_t type) {
    static const struct format unknown = {.name = "an unknown type"};
    return (uint64_t)type < COUNT_OF(formats) ? &formats[type] : &unknown;
}

const char *convoy_type_name(int64_t type) {
    return format_of(type)->name;
}

size_t convoy_type_bits(int64_t type) {
    return (size_t)format_of(type)->bits;
}

convoy_type convoy_holding_type(int type) {
    const struct format *format = format_of(type);
    if (is_tensor_type(type) && type != CONVOY_FLOAT16) {
        return (convoy_type)type;
    }
    if (format->bits == 64 || type == ONNX_UINT32) {
        return CONVOY_INT64;
    }
    return format->encoding >= IEEE ? CONVOY_FLOAT32 : CONVOY_INT32;
}

static float decode_float(const struct format *format, uint32_t bits) {
    if (format->encoding == POWER_OF_TWO) {
        return bits == UINT8_MAX ? NAN : ldexpf(1, (int)bits - format->bias);
    }
    const uint32_t sign = 1U << (format->bits - 1), unit = 1U << format->fraction_bits;
    const uint32_t magnitude = bits & (sign - 1), fraction = bits & (unit - 1);
    const int exponent = (int)(magnitude >> format->fraction_bits);
    if ((format->encoding == NAN_IS_ALL_ONES && magnitude == sign - 1) ||
        (format->encoding == NAN_IS_MINUS_ZERO && bits == sign)) {
        return NAN;
    }
    float size = ldexpf((float)(exponent ? unit + fraction : 2 * fraction),
                        exponent - format->bias - format->fraction_bits);
    if (format->encoding == IEEE && magnitude >= sign - unit) {
        size = fraction ? NAN : INFINITY;
    }
    return bits & sign ? -size : size;
}

void convoy_decode_element(int type, uint64_t bits, void *elements, size_t index) {
    const struct format *format = format_of(type);
    const convoy_type held = convoy_holding_type(type);
    bits &= format->bits < 64 ? ((uint64_t)1 << format->bits) - 1 : UINT64_MAX;
    if (held == CONVOY_FLOAT32) {
        ((float *)elements)[index] = decode_float(format, (uint32_t)bits);
    } else if (held == CONVOY_INT64) {
        ((uint64_t *)elements)[index] = bits;
    } else if (is_byte_type(held)) {
        ((uint8_t *)elements)[index] = held == CONVOY_BOOL ? bits != 0 : (uint8_t)bits;
    } else {
        const uint64_t sign = format->encoding == SIGNED ? (uint64_t)1 << (format->bits - 1) : 0;
        ((int32_t *)elements)[index] = (int32_t)((bits ^ sign) - sign);
    }
}

long double convoy_element(int type, const void *elements, size_t index) {
    const convoy_type held = convoy_holding_type(type);
    if (held == CONVOY_FLOAT32) {
        return ((const float *)elements)[index];
    }
    if (held == CONVOY_INT32) {
        return ((const int32_t *)elements)[index];
    }
    if (held == CONVOY_INT8) {
        return ((const int8_t *)elements)[index];
    }
    if (is_byte_type(held)) {
        const uint8_t byte = ((const uint8_t *)elements)[index];
        return held == CONVOY_BOOL ? byte != 0 : byte;
    }
    union {
        double real;
        uint64_t natural;
        int64_t integer;
    } wide;
    memcpy(&wide, (const char *)elements + index * sizeof wide, sizeof wide);
    if (type == ONNX_FLOAT64) {
        return wide.real;
    }
    return type == ONNX_UINT64 ? (long double)wide.natural : (long double)wide.integer;
}

bool convoy_can_convert_to(int64_t type) {
    return convoy_type_bits(type) && type <= ONNX_BFLOAT16;
}

static float round_to(const struct format *format, long double number) {
    if (!isfinite(number) || number == 0) {
        return (float)number;
    }
    const int exponent = ilogbl(number), lowest = 1 - format->bias;
    const int step = (exponent > lowest ? exponent : lowest) - format->fraction_bits;
    number = ldexpl(rintl(ldexpl(number, -step)), step);
    return (float)(fabsl(number) < ldexpl(1, format->bias + 1) ? number : number * INFINITY);
}

/* As the cast kernel does, NaN becomes 0, and a float beyond 64 bits the nearest integer. */
static uint64_t integer_bits(long double number, bool may_be_unsigned) {
    if (isnan(number)) {
        return 0;
    }
    if (number < 0) {
        return (uint64_t)(int64_t)fmaxl(number, INT64_MIN);
    }
    return (uint64_t)fminl(number, may_be_unsigned ? UINT64_MAX : INT64_MAX);
}

void convoy_set_element(int type, long double number, void *elements, size_t index) {
    const struct format *format = format_of(type);
    if (type == ONNX_FLOAT64) {
        memcpy((char *)elements + index * sizeof(double), &(double){(double)number},
               sizeof(double));
    } else if (format->encoding == IEEE) {
        ((float *)elements)[index] = round_to(format, number);
    } else if (type == CONVOY_BOOL) {
        ((uint8_t *)elements)[index] = number != 0;
    } else {
        convoy_decode_element(type, integer_bits(number, type == ONNX_UINT64), elements, index);
    }
}
