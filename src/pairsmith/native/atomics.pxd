# Words that threads share without a lock. Each function names its memory order, which matters on ARM above all.

from pairsmith.native.types cimport *

cdef extern from *:
    int RELAXED "__ATOMIC_RELAXED"
    int ACQUIRE "__ATOMIC_ACQUIRE"
    int RELEASE "__ATOMIC_RELEASE"
    u64 _load "__atomic_load_n"(p_u64, int) noexcept nogil
    void _store "__atomic_store_n"(p_u64, u64, int) noexcept nogil
    u32 _load_u32 "__atomic_load_n"(p_u32, int) noexcept nogil
    void _store_u32 "__atomic_store_n"(p_u32, u32, int) noexcept nogil
    u64 _fetch_add "__atomic_fetch_add"(p_u64, u64, int) noexcept nogil
    bint _compare_exchange "__atomic_compare_exchange_n"(p_u64, p_u64, u64, bint, int, int) noexcept nogil

# These say nothing of any other memory.

cdef inline u64 load_relaxed(p_u64 word) noexcept nogil:
    return _load(word, RELAXED)

cdef inline void store_relaxed(p_u64 word, u64 value) noexcept nogil:
    _store(word, value, RELAXED)

# Returns the value before.
cdef inline u64 add_relaxed(p_u64 word, u64 amount) noexcept nogil:
    return _fetch_add(word, amount, RELAXED)

# Stores only if the word is as expected, and says whether it was.
cdef inline bint replace_relaxed(p_u64 word, u64 expected, u64 value) noexcept nogil:
    return _compare_exchange(word, &expected, value, False, RELAXED, RELAXED)

# A thread that loads with `load_acquire` what another stored with `store_release` sees all that the other wrote before.

cdef inline void store_release(p_u64 word, u64 value) noexcept nogil:
    _store(word, value, RELEASE)

cdef inline u64 load_acquire(p_u64 word) noexcept nogil:
    return _load(word, ACQUIRE)

# Like `load_relaxed` and `store_relaxed`, for 32 bits.

cdef inline u32 load_relaxed_u32(p_u32 word) noexcept nogil:
    return _load_u32(word, RELAXED)

cdef inline void store_relaxed_u32(p_u32 word, u32 value) noexcept nogil:
    _store_u32(word, value, RELAXED)
