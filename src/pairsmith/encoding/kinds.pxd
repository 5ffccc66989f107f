# What a key of the cache is. The same bytes can have another value as another kind.
cdef enum:
    SPAN = 0  # its value is its ids
    PART = 1  # a piece or a part of one, which no pattern splits any more; its value is its ids
    TRACED_PIECE = 2  # its value is a Traced for each token
