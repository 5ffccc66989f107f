# Short names for machine types, and the compiler built-ins that the kernels use (GCC and Clang, 64-bit).

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

ctypedef uint8_t u8
ctypedef uint16_t u16
ctypedef uint32_t u32
ctypedef uint64_t u64
ctypedef int32_t i32
ctypedef int64_t i64
ctypedef u8* p_u8
ctypedef u16* p_u16
ctypedef u32* p_u32
ctypedef u64* p_u64
ctypedef i32* p_i32
ctypedef i64* p_i64

cdef extern from *:
    ctypedef unsigned long long u128 "unsigned __int128"
    void prefetch "__builtin_prefetch"(const void*) noexcept nogil
    int trailing_zeros "__builtin_ctzll"(u64) noexcept nogil
    bint unlikely(bint) noexcept nogil
    bint PyUnicode_IS_ASCII(object)

cdef enum:
    SLACK = 64  # bytes past a Buffer's capacity that may be read and written
    WINDOW = 1024  # keys in one Keys, at most

# A table entry. The key is padded with zeros to 16 bytes or a multiple of 8; the value's words follow it.
cdef struct Record:
    u32 key_size
    u32 value_size
    u64 head
    u64 tail
ctypedef Record* p_Record

# Adjacent keys in one text, looked up together: key i is text[bounds[i]:bounds[i + 1]].
cdef struct Keys:
    p_u8 text
    i64 count
    u32 bounds[WINDOW + 16]
ctypedef Keys* p_Keys

cdef inline p_u8 key_at(p_Keys keys, i64 index) noexcept nogil:
    return keys.text + keys.bounds[index]

cdef inline i64 key_size_at(p_Keys keys, i64 index) noexcept nogil:
    return keys.bounds[index + 1] - keys.bounds[index]

# A key on its way into a table, and what is to be added to its count.
cdef struct Lookup:
    p_u8 key
    i64 size
    u64 amount
    u64 hashed
ctypedef Lookup* p_Lookup

# Someone else's text: UTF-8 (width 0), or the code points of a str at 1, 2 or 4 bytes each.
cdef struct TextView:
    p_u8 data
    i64 length
    i32 width
    bint continued
ctypedef TextView* p_TextView
