// Sorting, selection and non-maximum suppression; see sweeps.py.
#pragma once

#include "vector.h"

// Blocks are too short for the wider steps that Clang would choose.
#define BY_VECTORS _Pragma("clang loop vectorize_width(16) interleave(disable) unroll(disable)")

// 64 bytes of 0 or 1, as the bits of a word.
INLINE u64 bits_of_flags(const u8 *flags) {
    typedef u8 bytes __attribute__((ext_vector_type(64), aligned(1), may_alias));
    typedef _Bool bits __attribute__((ext_vector_type(64)));
    return __builtin_bit_cast(u64, __builtin_convertvector(*(const bytes *)flags, bits));
}

// Unsigned integers that order as the numbers do. NaN is the largest, and the two zeros are equal.
INLINE u32 key_of_u32(u32 x) { return x; }
INLINE u64 key_of_u64(u64 x) { return x; }
INLINE u32 key_of_i32(i32 x) { return (u32)x ^ 1u << 31; }
INLINE u64 key_of_i64(i64 x) { return (u64)x ^ 1ull << 63; }
INLINE u32 key_of_f32(f32 x) {
    i32 bits = __builtin_bit_cast(i32, x + 0.0f);
    return x != x ? ~0u : bits ^ (bits >> 31 | 1u << 31);
}
INLINE u64 key_of_f64(f64 x) {
    i64 bits = __builtin_bit_cast(i64, x + 0.0);
    return x != x ? ~0ull : bits ^ (bits >> 63 | 1ull << 63);
}

// An item has a key in its upper half and a position in its lower. No two are equal, so every way
// of sorting them is stable.
typedef unsigned __int128 u128;

enum { FEW_u64 = 16, FEW_u128 = 8 };

// An item's place is the number of smaller ones.
INLINE void sort_few_u64(u64 *items, i64 count) {
    typedef i64 sixteen __attribute__((ext_vector_type(FEW_u64)));
    typedef u64 unsigned_sixteen __attribute__((ext_vector_type(FEW_u64)));
    typedef _Bool mask __attribute__((ext_vector_type(FEW_u64)));
    sixteen lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, places = 0;
    mask present = __builtin_convertvector(lanes < count, mask);
    unsigned_sixteen copy = __builtin_masked_load(present, items, (unsigned_sixteen)0);
    ROLLED for (i64 i = 0; i < count; i++) places -= items[i] < copy;
    u64 from[FEW_u64], to[FEW_u64];
    __builtin_memcpy(from, &copy, sizeof from), __builtin_memcpy(to, &places, sizeof to);
    ROLLED for (i64 i = 0; i < count; i++) items[to[i]] = from[i];
}

INLINE void sort_few_u128(u128 *items, i64 count) {
    ROLLED for (i64 i = 1; i < count; i++) {
        u128 moving = items[i];
        ROLLED for (i64 j = 0; j < i; j++) {
            u128 other = items[j];
            items[j] = other < moving ? other : moving, moving = other < moving ? moving : other;
        }
        items[i] = moving;
    }
}

// Scattered positions below `count`, so that no ordinary pattern of data gives poor pivots.
INLINE i64 draw_below(u64 *seed, i64 count) {
    *seed = *seed * 0x9e3779b97f4a7c15 + 1;
    return (u128)*seed * (u64)count >> 64;
}

// Quicksort that settles only places [first, stop). Smaller items end up before them, and larger
// ones after. No branch depends on a comparison of items, as it would be mispredicted half the time.
#define PARTIAL_SORT(item)                                                                         \
    OUTLINE void partial_sort_##item(item *items, i64 count, i64 first, i64 stop) {                \
        for (u64 seed = count; first < count && stop > 0;) {                                       \
            if (count <= FEW_##item) return sort_few_##item(items, count);                         \
            i64 a = draw_below(&seed, count), b = draw_below(&seed, count);                        \
            i64 c = draw_below(&seed, count), smaller = 0;                                         \
            _Bool ab = items[a] < items[b], bc = items[b] < items[c], ac = items[a] < items[c];    \
            i64 median = ab == bc ? b : ab == ac ? c : a;                                          \
            item pivot = items[median];                                                            \
            items[median] = items[--count];                                                        \
            for (i64 i = 0; i < count; i++) {                                                      \
                item next = items[i];                                                              \
                items[i] = items[smaller], items[smaller] = next;                                  \
                smaller += next < pivot;                                                           \
            }                                                                                      \
            items[count] = items[smaller], items[smaller] = pivot;                                 \
            partial_sort_##item(items, smaller, first, stop);                                      \
            items += smaller + 1, count -= smaller, first -= smaller + 1, stop -= smaller + 1;     \
        }                                                                                          \
    }
PARTIAL_SORT(u64)
PARTIAL_SORT(u128)

// Sorts items that are in order of position, by one byte of their keys at a time. Keys that lie
// close together need few passes. Gives whichever of the two arrays ends up holding the result.
#define RADIX_SORT(item)                                                                           \
    OUTLINE item *radix_sort_##item(item *items, item *spare, i64 count) {                         \
        enum { HALF = 4 * sizeof(item) };                                                          \
        u64 low = ~0ull, high = 0, differing = 0;                                                  \
        for (i64 i = 0; i < count; i++) {                                                          \
            u64 key = items[i] >> HALF;                                                            \
            low = key < low ? key : low, high = key > high ? key : high;                           \
            differing |= key ^ (u64)(items[0] >> HALF);                                            \
        }                                                                                          \
        if (!differing) return items;                                                              \
        for (int bit = __builtin_ctzll(differing); bit < HALF && (high - low) >> bit; bit += 8) {  \
            i64 starts[257] = {0};                                                                 \
            ROLLED for (i64 i = 0; i < count; i++) starts[DIGIT(items[i]) + 1]++;                  \
            ROLLED for (int digit = 1; digit < 256; digit++) starts[digit] += starts[digit - 1];   \
            ROLLED for (i64 i = 0; i < count; i++) spare[starts[DIGIT(items[i])]++] = items[i];    \
            item *sorted = spare;                                                                  \
            spare = items, items = sorted;                                                         \
        }                                                                                          \
        return items;                                                                              \
    }
#define DIGIT(x) (((u64)(x >> HALF) - low) >> bit & 255)
RADIX_SORT(u64)
RADIX_SORT(u128)
#undef DIGIT

typedef struct {
    vf top, left, bottom, right, area;
} boxes;

// Adds a box to the `count` in `kept`, unless its intersection over union with one exceeds `most`.
INLINE _Bool keep_box(boxes *kept, i64 count, f32 top, f32 left, f32 bottom, f32 right, f32 most) {
    f32 area = (bottom - top) * (right - left);
    for (i64 i = 0; i < count; i += GS_LANES) {
        const boxes *b = kept + i / GS_LANES;
        vf height = vf_at_most(b->bottom, bottom) - vf_at_least(b->top, top);
        vf width = vf_at_most(b->right, right) - vf_at_least(b->left, left);
        vf both = vf_at_least(height, 0) * vf_at_least(width, 0);
        if (vi_any((both / (b->area + area - both) > most) & vi_first(count - i))) return 0;
    }
    boxes *last = kept + count / GS_LANES;
    vi rest = ~vi_first(count % GS_LANES);
    *last = (boxes){vf_where(rest, top, last->top), vf_where(rest, left, last->left),
                    vf_where(rest, bottom, last->bottom), vf_where(rest, right, last->right),
                    vf_where(rest, area, last->area)};
    return 1;
}
