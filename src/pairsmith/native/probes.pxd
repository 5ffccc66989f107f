from pairsmith.native.types cimport *

cdef enum:
    LONGEST_IN_SLOT = 15  # bytes of a key
    SIZE_SHIFT = 56  # where a key's size lies in its tail
    KEY_BITS = 61  # of a tail. The three above them are for the table's own use
    NOT_SHORT = 1  # the tail of a key that is empty or too long for a slot

# Half a cache line. probes.py has a picture.
cdef struct CacheSlot:
    u64 head
    u64 tail
    u32 words[4]
ctypedef CacheSlot* p_CacheSlot

# A key as it would stand in a slot, and the slot where the search for it starts.
cdef struct KeyProbe:
    u64 head
    u64 tail
    p_CacheSlot home
ctypedef KeyProbe* p_KeyProbe

# A table of 2 ** (64 - shift) homes. Its two factors are odd and random.
cdef struct Homes:
    p_CacheSlot slots
    u64 shift
    u64 head_factor
    u64 tail_factor

cdef inline p_CacheSlot home_of(Homes homes, u64 head, u64 tail) noexcept nogil:
    return homes.slots + ((head * homes.head_factor + tail * homes.tail_factor) >> homes.shift)

cdef void probe_keys(p_Keys keys, Homes homes, u64 tag, p_KeyProbe probes) noexcept nogil
