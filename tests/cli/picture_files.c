#include "cli/formats/limits.h"
#include "core/memory.h"
#include "core/size.h"
#include "tests/cli/support/shell.h"
#include "tests/cli/support/writers.h"
#include "tests/support/allocator.h"

#include <png.h>
#include <zlib.h>

#define BYTES(text) ((struct bytes){(const unsigned char *)(text), sizeof(text) - 1})

static const struct decoding usual = {MAX_PICTURE_PIXELS, WHITE_IN_USE};

/* Every small picture here shows this, where 1 is white. */
static const char pattern[] = "100"
                              "110";

/* `block` pixels a side stand for each one of `expected`. */
static void assert_shows(const char *path, const char *expected, size_t width, size_t block) {
    struct picture picture;
    assert_ok(load_picture(path, &picture));
    assert_int_equal(picture.width, width * block);
    assert_int_equal(picture.height, strlen(expected) / width * block);
    for (size_t i = 0; i < picture.width * picture.height; i++) {
        const struct pixel pixel = picture.pixels[i];
        const int wanted =
            expected[i / picture.width / block * width + i % picture.width / block] == '1' ? 255
                                                                                           : 0;
        assert_true(
            abs(pixel.red - wanted) + abs(pixel.green - wanted) + abs(pixel.blue - wanted) <= 6);
        assert_int_equal(pixel.alpha, 255);
    }
    convoy_release(picture.pixels);
}

static struct picture pattern_in_blocks(size_t block) {
    struct picture picture = plain_picture(3 * block, 2 * block, (struct pixel){0, 0, 0, 255});
    for (size_t i = 0; i < picture.width * picture.height; i++) {
        if (pattern[i / picture.width / block * 3 + i % picture.width / block] == '1') {
            picture.pixels[i] = (struct pixel){255, 255, 255, 255};
        }
    }
    return picture;
}

/* `table` is the palette or the masks. */
static struct buffer bmp_file(int32_t width, int32_t height, unsigned bits, unsigned compression,
                              struct bytes table, struct bytes pixels) {
    struct buffer file = {"BM", 10};
    const uint64_t fields[][2] = {{54 + table.size, 4},  {40, 4}, {(uint32_t)width, 4},
                                  {(uint32_t)height, 4}, {1, 2},  {bits, 2},
                                  {compression, 4}};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        put_number(&file, fields[i][0], fields[i][1], false);
    }
    file.size = 54;
    put_bytes(&file, table.data, table.size);
    put_bytes(&file, pixels.data, pixels.size);
    return file;
}

static void assert_read_only_whole(picture_decoder *decode, struct bytes file) {
    save_bytes("picture", file);
    assert_shows("picture", pattern, 3, 1);
    while (file.size-- > 0) {
        struct picture picture = {0};
        assert_int_equal(decode(file, usual, &picture), CONVOY_INVALID);
        convoy_release(picture.pixels);
    }
}

static void every_kind_of_bmp_is_read(void **state) {
    (void)state;
    const struct bytes none = BYTES(""), palette = BYTES("\0\0\0\0\377\377\377\0");
    const struct bytes masks = BYTES("\0\370\0\0\340\7\0\0\37\0\0\0");
    const struct buffer files[] = {
        bmp_file(3, 2, 1, 0, palette, BYTES("\300\0\0\0\200")),
        bmp_file(3, 2, 4, 0, palette, BYTES("\21\0\0\0\20\0")),
        bmp_file(3, -2, 8, 0, palette, BYTES("\1\0\0\0\1\1\0")),
        bmp_file(3, 2, 8, 1, palette, BYTES("\2\1\0\0\0\3\1\0\0\0\0\1")),
        bmp_file(3, 2, 4, 2, palette, BYTES("\0\3\21\0\0\0\2\20\0\2\0\1")),
        bmp_file(3, 2, 16, 0, none, BYTES("\377\177\377\177\0\0\0\0\377\177\0\0\0\0")),
        bmp_file(3, 2, 16, 3, masks, BYTES("\377\377\377\377\0\0\0\0\377\377\0\0\0\0")),
        bmp_file(3, 2, 24, 0, none,
                 BYTES("\377\377\377\377\377\377\0\0\0\0\0\0\377\377\377\0\0\0\0\0\0")),
        bmp_file(3, 2, 32, 0, none,
                 BYTES("\377\377\377\0\377\377\377\0\0\0\0\0\377\377\377\0\0\0\0\0\0\0\0\0")),
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_read_only_whole(decode_bmp, bytes_of(&files[i]));
    }
}

static uint8_t first_alpha(unsigned compression, struct bytes masks, struct bytes pixels) {
    const struct buffer file = bmp_file(2, 1, 32, compression, masks, pixels);
    struct picture picture;
    assert_ok(decode_bmp(bytes_of(&file), usual, &picture));
    const uint8_t alpha = picture.pixels[0].alpha;
    convoy_release(picture.pixels);
    return alpha;
}

static void a_bmps_unused_byte_is_alpha_only_if_the_colours_are_blank(void **state) {
    (void)state;
    const struct bytes masks = BYTES("\0\0\377\0\0\377\0\0\377\0\0\0\0\0\0\377");
    const struct bytes black_and_red = BYTES("\0\0\0\11\0\0\377\200");
    assert_int_equal(first_alpha(0, BYTES(""), black_and_red), 255);
    assert_int_equal(first_alpha(6, masks, black_and_red), 9);
    assert_int_equal(first_alpha(0, BYTES(""), BYTES("\0\0\0\11\1\1\1\200")), 9);
}

static void every_kind_of_pgm_is_read(void **state) {
    (void)state;
    const struct bytes files[] = {
        BYTES("P1 3 2\n011\n0 0 1"),
        BYTES("P2\r\n# a comment\r\n3 2 # another\r\n15\r\n15 0 0\r\n15\t15 0"),
        BYTES("P3 3 2 1 1 1 1 0 0 0 0 0 0 1 1 1 1 1 1 0 0 0"),
        BYTES("P4 3 2\n\140\40"),
        BYTES("P5 3 2 10\n\n\0\0\n\n\0"),
        BYTES("P5 3 2 1000\n\3\350\0\0\0\0\3\350\3\350\0\0"),
        BYTES("P5 3 2 65535\n\17\377\0\0\0\0\17\377\17\377\0\0"),
        BYTES("P5 3 2 65535\n\0\377\0\0\0\0\0\377\0\377\0\0"),
        BYTES("P6 3 2 1\n\1\1\1\0\0\0\0\0\0\1\1\1\1\1\1\0\0\0"),
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_read_only_whole(decode_pnm, files[i]);
    }
    save_bytes("windows", BYTES("P5\r\n3 2\r\n255\r\n\377\0\0\377\377\0"));
    assert_shows("windows", pattern, 3, 1);
}

static void every_kind_of_png_is_read_whatever_its_name(void **state) {
    (void)state;
    static const unsigned formats[] = {PNG_FORMAT_GRAY,
                                       PNG_FORMAT_GA,
                                       PNG_FORMAT_RGB,
                                       PNG_FORMAT_RGBA,
                                       PNG_FORMAT_RGB_COLORMAP,
                                       PNG_FORMAT_LINEAR_Y,
                                       PNG_FORMAT_LINEAR_RGB_ALPHA};
    const struct picture picture = pattern_in_blocks(1);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        save_png("png.jpg", &picture, formats[i]);
        assert_shows("png.jpg", pattern, 3, 1);
    }
    convoy_release(picture.pixels);
}

static void a_jpeg_is_turned_upright(void **state) {
    (void)state;
    static const char *const upright[] = {"100110", "100110", "001011", "011001", "110100",
                                          "110100", "111000", "001011", "000111"};
    const struct picture picture = pattern_in_blocks(16);
    for (int orientation = 0; orientation <= 8; orientation++) {
        save_jpeg("jpeg", &picture,
                  (struct jpeg_style){.grey = orientation % 2, .orientation = orientation});
        assert_shows("jpeg", upright[orientation], orientation < 5 ? 3 : 2, 16);
    }
    convoy_release(picture.pixels);
}

static convoy_status load_and_release(void *path) {
    struct picture picture;
    const convoy_status status = load_picture(path, &picture);
    convoy_release(picture.pixels);
    return status;
}

static void a_jpeg_may_lack_its_end_marker_and_nothing_more(void **state) {
    (void)state;
    const struct picture picture = pattern_in_blocks(16);
    for (int kind = 0; kind < 8; kind++) {
        save_jpeg(
            "jpeg", &picture,
            (struct jpeg_style){.grey = kind & 1, .progressive = kind & 2, .restarts = kind & 4});
        struct bytes file;
        assert_ok(read_file("jpeg", MAX_PICTURE_BYTES, &file));
        for (size_t size = file.size - 2; size <= file.size; size++) {
            save_bytes("cut", (struct bytes){file.data, size});
            assert_shows("cut", pattern, 3, 16);
        }
        for (size_t size = 3; size < file.size - 2; size++) {
            struct picture cut = {0};
            assert_fails(decode_jpeg((struct bytes){file.data, size}, usual, &cut), CONVOY_INVALID,
                         "truncated");
            convoy_release(cut.pixels);
        }
        release_bytes(&file);
    }
    convoy_release(picture.pixels);
}

static void allocations_may_fail_and_cut_files_are_refused(void **state) {
    (void)state;
    const struct picture picture = pattern_in_blocks(16);
    save_png("png", &picture, PNG_FORMAT_RGB);
    save_jpeg("jpeg", &picture, (struct jpeg_style){.orientation = 6});
    convoy_release(picture.pixels);
    for (char **path = (char *[]){"png", "jpeg", NULL}; *path; path++) {
        fail_each_allocation(load_and_release, *path);
        struct bytes file;
        assert_ok(read_file(*path, MAX_PICTURE_BYTES, &file));
        for (size_t size = 8; size < file.size - 20; size += 7) {
            save_bytes("cut", (struct bytes){file.data, size});
            assert_fails(load_and_release("cut"), CONVOY_INVALID, "truncated");
        }
        release_bytes(&file);
    }
}

static struct buffer png_start(uint32_t side) {
    struct buffer file = {"\x89PNG\r\n\32\n\0\0\0\15IHDR", 16};
    put_number(&file, side, 4, true);
    put_number(&file, side, 4, true);
    put_bytes(&file, "\10\0\0\0\0", 5);
    put_number(&file, crc32(0, file.data + 12, 17), 4, true);
    put_bytes(&file, "\0\0\0\0IDAT", 8);
    return file;
}

static void a_false_size_is_refused_before_any_allocation(void **state) {
    (void)state;
    const struct buffer huge = png_start(2000000), hollow = png_start(10000);
    const struct buffer bmp = bmp_file(100000, INT32_MIN, 24, 0, BYTES(""), BYTES(""));
    struct picture picture = {0};
    struct test_heap heap = {0};
    use_test_heap(&heap);
    assert_fails(decode_png(bytes_of(&huge), usual, &picture), CONVOY_UNSUPPORTED, "limit");
    assert_fails(decode_png(bytes_of(&hollow), usual, &picture), CONVOY_INVALID, "truncated");
    assert_fails(decode_bmp(bytes_of(&bmp), usual, &picture), CONVOY_UNSUPPORTED, "limit");
    assert_fails(decode_pnm(BYTES("P5 99999999999999999999 9 1\n"), usual, &picture),
                 CONVOY_UNSUPPORTED, "limit");
    save_bytes("long", BYTES("BM"));
    assert_int_equal(truncate("long", MAX_PICTURE_BYTES + 1), 0);
    assert_fails(load_picture("long", &picture), CONVOY_UNSUPPORTED, "limit of 512 MiB");
    assert_int_equal(heap.calls, 0);
    assert_ok(convoy_set_allocator(NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_bmp_is_read),
        cmocka_unit_test(a_bmps_unused_byte_is_alpha_only_if_the_colours_are_blank),
        cmocka_unit_test(every_kind_of_pgm_is_read),
        cmocka_unit_test(every_kind_of_png_is_read_whatever_its_name),
        cmocka_unit_test(a_jpeg_is_turned_upright),
        cmocka_unit_test(a_jpeg_may_lack_its_end_marker_and_nothing_more),
        cmocka_unit_test(allocations_may_fail_and_cut_files_are_refused),
        cmocka_unit_test(a_false_size_is_refused_before_any_allocation),
    };
    return run_in_scratch_folder(tests);
}
